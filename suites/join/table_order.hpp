// Spares a large table's user most page walks, by taking rows in the order of the table.
#pragma once

#include <array>
#include <utility>

#include "join/stretch.hpp"

namespace sgxbench::join {

// Calls step(rows, their parts) for several rows at a time. Without store bypass, a group then
// waits once for the addresses of earlier stores.
template <class PartOf, class Step>
void with_parts(Rows rows, PartOf part_of, Step step) {
  constexpr std::size_t group = 8;
  const auto take = [&](const Tuple* first, auto parts) {
    prefetch_bytes<1>(first, 2048);
    unroll<parts.size()>([&](std::size_t i) { parts[i] = in_register(part_of(first[i].key)); });
    step(first, parts);
  };
  std::size_t at = 0;
  for (; at + group <= rows.size(); at += group) take(&rows[at], std::array<std::size_t, group>{});
  for (; at < rows.size(); ++at) take(&rows[at], std::array<std::size_t, 1>{});
}

// Calls visit(stretch) for batches of the rows, each sorted roughly by position(key), which is how
// far into the table the key goes, in 2^32 parts. With no room for a batch, they come as they are.
template <class Position, class Visit>
[[gnu::flatten]] void in_table_order(Rows rows, std::span<Tuple> batch, Position position,
                                     Visit visit) {
  if (batch.empty()) return visit(Stretch{rows});
  constexpr unsigned part_bits = 6;
  const auto part_of = [=](std::uint32_t key) -> std::size_t {
    return position(key) >> (32 - part_bits);
  };
  for (std::size_t at = 0; at < rows.size(); at += batch.size()) {
    const Rows some = rows.subspan(at, std::min(batch.size(), rows.size() - at));
    std::array<std::uint32_t, pow2(part_bits)> cursors;
    for (std::uint32_t& cursor : cursors) cursor = 0;  // `{}` would call memset.
    with_parts(some, part_of, [&](const Tuple* /*group*/, auto parts) {
      for (const std::size_t part : parts) ++cursors[part];
    });
    std::uint32_t before = 0;
    for (std::uint32_t& cursor : cursors) before += std::exchange(cursor, before);
    with_parts(some, part_of, [&](const Tuple* group, auto places) {
      for (std::size_t& place : places) place = in_register(std::size_t{cursors[place]++});
      for (const std::size_t place : places) {
        batch[place] = *group++;
        // The hardware does not follow so many streams.
        prefetch_bytes<1>(&batch[place], cache_line_bytes);
      }
    });
    visit(Stretch{batch.first(some.size())});
  }
}

}  // namespace sgxbench::join
