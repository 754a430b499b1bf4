// Q19: lines flown and handed over in person, for three kinds of part.
#include "tpch/query.hpp"

namespace sgxbench::tpch {
namespace {

using enum Bulk;
using enum Kind;

// One of the condition's three alternatives.
struct Offer {
  Code brand;
  Code containers[4];
  Code largest;
  Code least_quantity;
  Code most_quantity;
};

constexpr Offer offer(int number, Bulk bulk, Kind first, Code largest, Code least, Code most) {
  return {
      brand(number),
      {container(bulk, first), container(bulk, box), container(bulk, pkg), container(bulk, pack)},
      largest,
      least,
      most};
}

constexpr Offer offers[] = {offer(12, sm, a_case, 5, 1, 11), offer(23, med, bag, 10, 10, 20),
                            offer(34, lg, a_case, 15, 20, 30)};

struct Q19 {
  static constexpr const char* name = "tpch/q19";

  static Bounds bounds(double scale) {
    const double parts = part_rows * scale;
    const double lines = line_rows * scale;
    return {7 * at_most(parts) + 7 * at_most(lines),
            {{at_most(0.011 * parts), at_most(0.022 * lines), at_most(0.00025 * lines)}}};
  }

  Q19(const std::string& folder, double scale)
      : part(folder, "p_partkey", at_most(part_rows * scale)),
        lineitem(folder, "l_partkey", at_most(line_rows * scale)) {}

  [[nodiscard]] std::uint64_t base_rows() const { return part.rows() + lineitem.rows(); }

  Answer run(Operators& op, const std::vector<JoinRows>& most) const {
    const Relation parts = op.select(
        part.rows(), most[0].build,
        [&](std::size_t at) {
          Word brands = 0;
          Word containers = 0;
          for (const Offer& each : offers) {
            const Code* const its = each.containers;
            brands |= among(&p_brand[at], each.brand);
            containers |= among(&p_container[at], its[0], its[1], its[2], its[3]);
          }
          return brands & containers & between<Code>(&p_size[at], 1, 15);
        },
        [&](Key row) { return Tuple{p_partkey[row], row}; });
    // The query's other mode, 'AIR REG', is in no row: the data has 'REG AIR'.
    const Relation lines = op.select_for(
        parts, lineitem.rows(), most[0].probe,
        [&](std::size_t at) {
          return between<Code>(&l_quantity[at], 1, 30) & among(&l_shipmode[at], mode_air) &
                 among(&l_shipinstruct[at], deliver_in_person);
        },
        [&](Key row) { return Tuple{l_partkey[row], row}; });
    return op.those_of(op.join(parts, lines, most[0].matches), [&](const Match& row) {
      return is_offered(row.build_payload, l_quantity[row.probe_payload]);
    });
  }

  [[nodiscard]] bool is_offered(Key row, Code quantity) const {
    bool found = false;
    for (const Offer& each : offers) {
      if (p_brand[row] != each.brand || p_size[row] > each.largest) continue;
      if (quantity < each.least_quantity || quantity > each.most_quantity) continue;
      for (const Code code : each.containers) found |= p_container[row] == code;
    }
    return found;
  }

  [[nodiscard]] Answer row_by_row() const {
    Answer answer;
    for (Key line = 0; line < lineitem.rows(); ++line) {
      if (l_shipmode[line] != mode_air || l_shipinstruct[line] != deliver_in_person) continue;
      const Key row = numbered_row(part, p_partkey, l_partkey[line]);
      const auto is = [&](int number, Bulk bulk, Kind first, int largest, int least) {
        const auto kind = static_cast<Kind>(p_container[row] % 8);
        return p_brand[row] == brand(number) && static_cast<Bulk>(p_container[row] / 8) == bulk &&
               (kind == first || kind == box || kind == pack || kind == pkg) && p_size[row] >= 1 &&
               p_size[row] <= largest && l_quantity[line] >= least &&
               l_quantity[line] <= least + 10;
      };
      if (is(12, sm, a_case, 5, 1) || is(23, med, bag, 10, 10) || is(34, lg, a_case, 15, 20))
        answer.add(l_partkey[line], row, line);
    }
    return answer;
  }

  Table part;
  Table lineitem;
  Column<Key> p_partkey = part.load<Key>("p_partkey");
  Column<Code> p_brand = part.load<Code>("p_brand");
  Column<Code> p_container = part.load<Code>("p_container");
  Column<Code> p_size = part.load<Code>("p_size");
  Column<Key> l_partkey = lineitem.load<Key>("l_partkey");
  Column<Code> l_quantity = lineitem.load<Code>("l_quantity");
  Column<Code> l_shipmode = lineitem.load<Code>("l_shipmode");
  Column<Code> l_shipinstruct = lineitem.load<Code>("l_shipinstruct");
};

const Registration registration{Q19::name, query_benchmark<Q19>()};

}  // namespace
}  // namespace sgxbench::tpch
