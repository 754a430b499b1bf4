// The tuned radix join's table for a partition in which no two keys want the same slot.
#pragma once

#include <cstdint>

#include "harness/buffer.hpp"
#include "join/lanes.hpp"
#include "join/split.hpp"
#include "join/stretch.hpp"

namespace sgxbench::join {

// Each slot holds one whole row, so a probe is one load and no branch. An insert does not look at
// its slot first: seal() counts afterwards whether a row was overwritten.
//
// An empty slot holds a key that cannot be looked up there. That is 0, and in the one slot where
// 0 belongs it is 1.
class SlotTable {
 public:
  explicit SlotTable(Split split) : split_(split), slots_(split.slots()) {}

  static std::uint64_t bytes(Split split) { return split.slots() * sizeof(Tuple); }

  void clear(std::size_t partition) {
    for (Tuple& slot : slots_.span()) slot = {};
    slots_[0].key = first_empty_key_ = partition == 0 ? 1 : 0;
    inserted_ = 0;
  }

  [[gnu::noinline, gnu::flatten]] void insert(Stretch stretch) {
    Tuple* const slots = slots_.data();
    inserted_ += stretch.rows.size();
    each_group<8>(
        stretch,
        [slots](const Tuple* rows, const std::uint32_t* slot) {
          std::size_t at[8];
          unroll<8>([&](std::size_t i) { at[i] = in_register(std::size_t{slot[i]}); });
          // Stores commit in order, so their misses overlap only if the lines are asked for first.
          unroll<8>([&](std::size_t i) { prefetch_bytes<sizeof(Tuple)>(slots + at[i], 0); });
          unroll<8>([&](std::size_t i) { slots[at[i]] = rows[i]; });
        },
        [slots](Tuple row, std::uint32_t slot) { slots[slot] = row; });
  }

  // Whether it holds every row. If not, it must not be probed.
  [[nodiscard]] bool seal() const {
    Halves empty{};
    for (std::size_t at = 0; at < slots_.size(); at += vector_rows)
      empty -= reinterpret_cast<Halves>(halves(load_rows(&slots_[at])) == 0);
    std::size_t filled = slots_.size();
    for (std::size_t lane = 0; lane < vector_rows; ++lane) filled -= empty[2 * lane];
    if (slots_[0].key == 0) ++filled;
    if (slots_[0].key == first_empty_key_) --filled;
    return filled == inserted_;
  }

  template <class Sink>
  void probe(Stretch stretch, Sink& sink) const {
    const Tuple* const slots = slots_.data();
    LaneSink<Sink> lanes(sink);
    each_group<vector_rows>(
        stretch,
        [&](const Tuple* rows, const std::uint32_t* slot) {
          lanes.add_equal(load_rows(rows), pick_rows(slots, slot));
        },
        [&](Tuple row, std::uint32_t slot) {
          sink.add_if(slots[slot].key == row.key, row, slots[slot].payload);
        });
    lanes.finish();
  }

 private:
  // Calls group(rows, their slots) for each Group rows, and single(row, its slot) for the rest.
  template <std::size_t Group, class VisitGroup, class VisitSingle>
  void each_group(Stretch stretch, VisitGroup group, VisitSingle single) const {
    constexpr std::size_t batch = 64;
    const Split split = split_;
    const Rows rows = stretch.rows;
    std::size_t at = 0;
    for (; at + batch <= rows.size(); at += batch) {
      alignas(Vector) std::uint32_t slots[batch];
      map_keys(&rows[at], slots, [split](Halves keys) { return split.slot(keys); });
#pragma GCC unroll 1
      for (std::size_t i = 0; i < batch; i += 8) {
        stretch.prefetch_beyond<8>(at + i);
        unroll<8 / Group>(
            [&](std::size_t j) { group(&rows[at + i + j * Group], slots + i + j * Group); });
      }
    }
    for (const Tuple row : rows.subspan(at)) single(row, split.slot(row.key));
  }

  Split split_;
  Buffer<Tuple> slots_;
  std::uint32_t first_empty_key_ = 0;
  std::size_t inserted_ = 0;
};

}  // namespace sgxbench::join
