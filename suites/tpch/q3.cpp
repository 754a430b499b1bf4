// Q3: lines not yet shipped, of one market segment's earlier orders.
#include "tpch/query.hpp"

namespace sgxbench::tpch {
namespace {

struct Q3 {
  static constexpr const char* name = "tpch/q3";

  static Bounds bounds(double scale) {
    const double customers = customer_rows * scale;
    const double orders = order_rows * scale;
    const double lines = line_rows * scale;
    const std::uint64_t their_orders = at_most(0.1 * orders);
    return {5 * at_most(customers) + 16 * at_most(orders) + 12 * at_most(lines),
            {{at_most(0.2 * customers), at_most(0.49 * orders), their_orders},
             {their_orders, at_most(0.545 * lines), at_most(0.0055 * lines)}}};
  }

  Q3(const std::string& folder, double scale)
      : customer(folder, "c_custkey", at_most(customer_rows * scale)),
        orders(folder, "o_orderkey", at_most(order_rows * scale)),
        lineitem(folder, "l_orderkey", at_most(line_rows * scale)) {}

  [[nodiscard]] std::uint64_t base_rows() const {
    return customer.rows() + orders.rows() + lineitem.rows();
  }

  Answer run(Operators& op, const std::vector<JoinRows>& most) const {
    const Relation buyers = op.select(
        customer.rows(), most[0].build,
        [&](std::size_t at) { return among(&c_mktsegment[at], segment_building); },
        [&](Key row) { return Tuple{c_custkey[row], row}; });
    const Relation early = op.select_for(
        buyers, orders.rows(), most[0].probe,
        [&](std::size_t at) { return less(&o_orderdate[at], date(1995, 3, 15)); },
        [&](Key row) { return Tuple{o_custkey[row], o_orderkey[row]}; });
    const Relation theirs =
        op.copy(op.join(buyers, early, most[0].matches), most[1].build,
                [](const Match& row) { return Tuple{row.probe_payload, row.build_payload}; });
    const Relation late = op.select_for(
        theirs, lineitem.rows(), most[1].probe,
        [&](std::size_t at) { return ~less(&l_shipdate[at], date(1995, 3, 16)); },
        [&](Key row) { return Tuple{l_orderkey[row], row}; });
    return op.count(theirs, late);
  }

  [[nodiscard]] Answer row_by_row() const {
    Answer answer;
    OrderFinder finder(orders, o_orderkey);
    for (Key line = 0; line < lineitem.rows(); ++line) {
      const Key order = finder.row_of(l_orderkey[line]);
      if (o_orderdate[order] >= date(1995, 3, 15) || l_shipdate[line] <= date(1995, 3, 15))
        continue;
      const Key buyer = numbered_row(customer, c_custkey, o_custkey[order]);
      if (c_mktsegment[buyer] == segment_building) answer.add(l_orderkey[line], buyer, line);
    }
    return answer;
  }

  Table customer;
  Table orders;
  Table lineitem;
  Column<Key> c_custkey = customer.load<Key>("c_custkey");
  Column<Code> c_mktsegment = customer.load<Code>("c_mktsegment");
  Column<Key> o_orderkey = orders.load<Key>("o_orderkey");
  Column<Key> o_custkey = orders.load<Key>("o_custkey");
  Column<Date> o_orderdate = orders.load<Date>("o_orderdate");
  Column<Key> l_orderkey = lineitem.load<Key>("l_orderkey");
  Column<Date> l_shipdate = lineitem.load<Date>("l_shipdate");
};

const Registration registration{Q3::name, query_benchmark<Q3>()};

}  // namespace
}  // namespace sgxbench::tpch
