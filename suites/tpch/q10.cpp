// Q10: returned lines of one quarter's orders, with their customers' nations.
#include "tpch/query.hpp"

namespace sgxbench::tpch {
namespace {

struct Q10 {
  static constexpr const char* name = "tpch/q10";

  static Bounds bounds(double scale) {
    const std::uint64_t customers = at_most(customer_rows * scale);
    const double orders = order_rows * scale;
    const double lines = line_rows * scale;
    const std::uint64_t quarter = at_most(0.039 * orders);
    return {8 * customers + 16 * at_most(orders) + 5 * at_most(lines),
            {{customers, quarter, quarter},
             {nation_rows, quarter, quarter},
             {quarter, at_most(0.25 * lines), at_most(0.02 * lines)}}};
  }

  Q10(const std::string& folder, double scale)
      : customer(folder, "c_custkey", at_most(customer_rows * scale)),
        orders(folder, "o_orderkey", at_most(order_rows * scale)),
        nation(folder, "n_nationkey", nation_rows),
        lineitem(folder, "l_orderkey", at_most(line_rows * scale)) {}

  [[nodiscard]] std::uint64_t base_rows() const {
    return customer.rows() + orders.rows() + nation.rows() + lineitem.rows();
  }

  Answer run(Operators& op, const std::vector<JoinRows>& most) const {
    const Relation buyers =
        whole(customer.rows(), [&](Key row) { return Tuple{c_custkey[row], c_nationkey[row]}; });
    const Relation nations =
        whole(nation.rows(), [&](Key row) { return Tuple{n_nationkey[row], row}; });

    const Relation quarter = op.select(
        orders.rows(), most[0].probe,
        [&](std::size_t at) {
          return between(&o_orderdate[at], date(1993, 10, 1), date(1993, 12, 31));
        },
        [&](Key row) { return Tuple{o_custkey[row], o_orderkey[row]}; });
    const Relation by_nation =
        op.copy(op.join(buyers, quarter, most[0].matches), most[1].probe,
                [](const Match& row) { return Tuple{row.build_payload, row.probe_payload}; });
    const Relation by_order =
        op.copy(op.join(nations, by_nation, most[1].matches), most[2].build,
                [](const Match& row) { return Tuple{row.probe_payload, row.build_payload}; });
    const Relation returned = op.select_for(
        by_order, lineitem.rows(), most[2].probe,
        [&](std::size_t at) { return among(&l_returnflag[at], flag_returned); },
        [&](Key row) { return Tuple{l_orderkey[row], row}; });
    return op.count(by_order, returned);
  }

  [[nodiscard]] Answer row_by_row() const {
    Answer answer;
    OrderFinder finder(orders, o_orderkey);
    for (Key line = 0; line < lineitem.rows(); ++line) {
      const Key order = finder.row_of(l_orderkey[line]);
      if (o_orderdate[order] < date(1993, 10, 1) || o_orderdate[order] >= date(1994, 1, 1))
        continue;
      if (l_returnflag[line] != flag_returned) continue;
      const Key home = c_nationkey[numbered_row(customer, c_custkey, o_custkey[order])];
      nation.require(home < nation.rows() && n_nationkey[home] == home);
      answer.add(l_orderkey[line], home, line);
    }
    return answer;
  }

  Table customer;
  Table orders;
  Table nation;
  Table lineitem;
  Column<Key> c_custkey = customer.load<Key>("c_custkey");
  Column<Key> c_nationkey = customer.load<Key>("c_nationkey");
  Column<Key> o_orderkey = orders.load<Key>("o_orderkey");
  Column<Key> o_custkey = orders.load<Key>("o_custkey");
  Column<Date> o_orderdate = orders.load<Date>("o_orderdate");
  Column<Key> n_nationkey = nation.load<Key>("n_nationkey");
  Column<Key> l_orderkey = lineitem.load<Key>("l_orderkey");
  Column<Code> l_returnflag = lineitem.load<Code>("l_returnflag");
};

const Registration registration{Q10::name, query_benchmark<Q10>()};

}  // namespace
}  // namespace sgxbench::tpch
