// Q12: one year's lines that left in time and came late, by mail or ship, with their orders.
#include "tpch/query.hpp"

namespace sgxbench::tpch {
namespace {

struct Q12 {
  static constexpr const char* name = "tpch/q12";

  static Bounds bounds(double scale) {
    const std::uint64_t orders = at_most(order_rows * scale);
    const double lines = line_rows * scale;
    const std::uint64_t late = at_most(0.0055 * lines);
    return {4 * orders + 29 * at_most(lines), {{orders, late, late}}};
  }

  Q12(const std::string& folder, double scale)
      : orders(folder, "o_orderkey", at_most(order_rows * scale)),
        lineitem(folder, "l_orderkey", at_most(line_rows * scale)) {}

  [[nodiscard]] std::uint64_t base_rows() const { return orders.rows() + lineitem.rows(); }

  Answer run(Operators& op, const std::vector<JoinRows>& most) const {
    if (op.tuned()) return run_tuned(op, most[0]);
    const Relation all = whole(orders.rows(), [&](Key row) { return Tuple{o_orderkey[row], row}; });
    const Relation late = op.select(
        lineitem.rows(), most[0].probe,
        [&](std::size_t at) {
          Word word = among(&l_shipmode[at], mode_mail, mode_ship);
          word &= less(&l_commitdate[at], &l_receiptdate[at]);
          word &= less(&l_shipdate[at], &l_commitdate[at]);
          return word & between(&l_receiptdate[at], date(1994, 1, 1), date(1994, 12, 31));
        },
        [&](Key row) { return Tuple{l_orderkey[row], row}; });
    return op.count(all, late);
  }

  // Reads two of the dates only for the 4% of lines that pass the rest of the filter.
  Answer run_tuned(Operators& op, JoinRows most) const {
    const Relation late = op.select_tuned(
        lineitem.rows(), most.probe,
        [&](std::size_t at) {
          return among(&l_shipmode[at], mode_mail, mode_ship) &
                 between(&l_receiptdate[at], date(1994, 1, 1), date(1994, 12, 31));
        },
        [&](Key row) { return Tuple{l_orderkey[row], row}; },
        [&](Key row) {
          const Date promised = l_commitdate[row];
          return ((l_shipdate[row] - promised) & (promised - l_receiptdate[row])) < 0;
        });
    const Relation theirs = op.select_for(
        late, orders.rows(), most.build, [](std::size_t) { return ~Word{}; },
        [&](Key row) { return Tuple{o_orderkey[row], row}; });
    return op.count(theirs, late);
  }

  [[nodiscard]] Answer row_by_row() const {
    Answer answer;
    OrderFinder finder(orders, o_orderkey);
    for (Key line = 0; line < lineitem.rows(); ++line) {
      const Date received = l_receiptdate[line];
      if (received < date(1994, 1, 1) || received >= date(1995, 1, 1)) continue;
      if (l_shipmode[line] != mode_mail && l_shipmode[line] != mode_ship) continue;
      if (l_shipdate[line] < l_commitdate[line] && l_commitdate[line] < received)
        answer.add(l_orderkey[line], finder.row_of(l_orderkey[line]), line);
    }
    return answer;
  }

  Table orders;
  Table lineitem;
  Column<Key> o_orderkey = orders.load<Key>("o_orderkey");
  Column<Key> l_orderkey = lineitem.load<Key>("l_orderkey");
  Column<Code> l_shipmode = lineitem.load<Code>("l_shipmode");
  Column<Date> l_shipdate = lineitem.load<Date>("l_shipdate");
  Column<Date> l_commitdate = lineitem.load<Date>("l_commitdate");
  Column<Date> l_receiptdate = lineitem.load<Date>("l_receiptdate");
};

const Registration registration{Q12::name, query_benchmark<Q12>()};

}  // namespace
}  // namespace sgxbench::tpch
