#include "join/stream_partition.hpp"

#include <algorithm>

#include "harness/unroll.hpp"
#include "join/lanes.hpp"

namespace sgxbench::join {

// Large blocks read back faster. But each partition leaves one part empty, and that waste is
// kept to an eighth of the rows. Partitions fill in step, so blocks whose size was a power of two
// would meet in the same sets of the TLB.
std::size_t StreamPartitioner::block_rows_for(Split split, std::size_t rows) {
  return (std::min<std::size_t>(rows / split.partitions() / 8 / stage_rows, 137) | 1) * stage_rows;
}

StreamPartitioner::StreamPartitioner(Split split, std::size_t rows)
    : split_(split),
      block_rows_(block_rows_for(split, rows)),
      stage_(split.partitions() * stage_rows),
      cursors_(split.partitions()),
      lists_(split.partitions()),
      previous_(rows / block_rows_ + split.partitions()),
      blocks_(previous_.size() * block_rows_) {
  for (std::size_t partition = 0; partition < cursors_.size(); ++partition) {
    cursors_[partition] = static_cast<std::uint32_t>(partition * stage_rows * row_units);
  }
}

std::uint64_t StreamPartitioner::bytes(Split split, std::uint64_t rows) {
  const std::size_t block = block_rows_for(split, rows);
  return (rows / block + split.partitions()) * (block * sizeof(Tuple) + sizeof(std::uint32_t)) +
         split.partitions() * (stage_rows * sizeof(Tuple) + sizeof(List) + sizeof(std::uint32_t));
}

[[gnu::always_inline]] inline void StreamPartitioner::flush(std::size_t partition) {
  List& list = lists_[partition];
  if (list.room == 0) [[unlikely]] {
    previous_[blocks_used_++] = list.last;
    list = {blocks_used_, static_cast<std::uint32_t>(block_rows_), list.blocks + 1};
  }
  Tuple* const to = &blocks_[list.last * block_rows_ - list.room];
  const Tuple* const from = &stage_[partition * stage_rows];
  list.room -= stage_rows;
  // Loads first: with store bypass disabled, one behind a streaming store waits long for it.
  constexpr std::size_t vectors = 8;
  unroll<stage_rows / vector_rows / vectors>([&](std::size_t part) {
    const auto at = [part](std::size_t i) { return (part * vectors + i) * vector_rows; };
    Wholes held[vectors];
    unroll<vectors>([&](std::size_t i) { held[i] = in_vector_register(load_rows(from + at(i))); });
    unroll<vectors>(
        [&](std::size_t i) { stream_vector(to + at(i), reinterpret_cast<Vector>(held[i])); });
  });
}

template <bool Hashes>
[[gnu::noinline, gnu::flatten]] void StreamPartitioner::run_as(Rows rows) {
  constexpr std::size_t batch = 64;
  constexpr std::size_t group = 8;
  const Split split = split_;
  char* const stage = reinterpret_cast<char*>(stage_.data());
  std::uint32_t* const cursors = cursors_.data();
  // With a busy sibling on the core, the number of instructions decides. g++ would use five.
  const auto claim = [cursors](std::size_t cursor) {
    std::size_t at = 0;
    asm volatile("movl (%1,%2,4), %k0; subb %3, %b0; movl %k0, (%1,%2,4)"
                 : "=&r"(at)
                 : "r"(cursors), "r"(cursor), "i"(row_units)
                 : "cc", "memory");
    return at;
  };
  const auto put = [&](Tuple row, std::size_t at) __attribute__((always_inline)) {
    Tuple& place = *reinterpret_cast<Tuple*>(stage + at * (sizeof(Tuple) / row_units));
    place = row;
    if (__builtin_expect_with_probability(static_cast<long>(at % 256), 0, 1.0 / stage_rows) == 0)
      flush(in_register(at) / 256);
  };

  // A store's address comes from a load, and with store bypass disabled later loads wait for it.
  // So each step is taken for a whole group of rows, which then waits once.
  const Tuple* row = rows.data();
  const auto take_group = [&](auto partition_of) __attribute__((always_inline)) {
    prefetch_bytes<group * sizeof(Tuple)>(row, 2048);
    std::size_t at[group];
    unroll<group>([&](std::size_t i) { at[i] = in_register(std::size_t{partition_of(i)}); });
    unroll<group>([&](std::size_t i) { at[i] = claim(at[i]); });
    unroll<group>([&](std::size_t i) __attribute__((always_inline)) { put(row[i], at[i]); });
    row += group;
  };
  std::uint64_t high_bits = ~(split.partitions() - 1);
  for (const Tuple* const end = row + rows.size() / batch * batch; row != end;) {
    if constexpr (Hashes) {
      alignas(Vector) std::uint32_t partitions[batch];
      map_keys(row, partitions, [split](Halves keys) { return split.partition(keys); });
#pragma GCC unroll 1
      for (const std::uint32_t* to = partitions; to != partitions + batch; to += group)
        take_group([to](std::size_t i) { return to[i]; });
    } else {
      // Hidden anew each time, so that loading and masking are one ANDN.
      take_group(
          [&](std::size_t i) { return whole(row[i]) & ~(high_bits = in_register(high_bits)); });
    }
  }
  for (const Tuple rest : rows.last(rows.size() % batch))
    put(rest, claim(split.partition(rest.key)));
  finish_streaming();
}

void StreamPartitioner::run(Rows rows) {
  split_.hashes() ? run_as<true>(rows) : run_as<false>(rows);
}

}  // namespace sgxbench::join
