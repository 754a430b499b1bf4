// The tuned joins' table for keys that are unique and close together, as primary keys mostly are.
#pragma once

#include <algorithm>
#include <cstdint>

#include "harness/team.hpp"
#include "join/lanes.hpp"
#include "join/split.hpp"
#include "join/stretch.hpp"

namespace sgxbench::join {

// If a partition's keys span no more than its slots, a slot stands for one key and needs to hold
// only a payload. A probe is then one load and no branch. An insert does not look at its slot
// first: seal() tells afterwards, from counts, whether the keys were of that kind.
class SlotTable {
 public:
  // What has been inserted. Each writer keeps its own.
  struct Tally {
    std::size_t rows = 0;
    std::uint32_t least = UINT32_MAX;
    std::uint32_t greatest = 0;

    void operator+=(const Tally& other) {
      rows += other.rows;
      least = std::min(least, other.least);
      greatest = std::max(greatest, other.greatest);
    }
  };

  // Slots hold payloads XOR this, so that zero is empty. A row with this payload counts as lost.
  static constexpr std::uint32_t vacant = golden_ratio;

  // It borrows the memory, of at least split.slots() words, and is empty while that is zero.
  SlotTable(Split split, void* memory)
      : split_(split), slots_(static_cast<std::uint32_t*>(memory)) {}

  [[nodiscard]] Range all() const { return {0, split_.slots()}; }

  void clear(Range part) {
    for (std::size_t at = part.begin; at < part.end; ++at) slots_[at] = 0;
  }

  // Threads may insert at once.
  [[gnu::noinline, gnu::flatten]] void insert(Stretch stretch, Tally& tally) {
    tally.rows += stretch.rows.size();
    Halves least = Halves{} + tally.least;
    Halves greatest = Halves{} + tally.greatest;
    const auto note = [&](Wholes rows) {
      least = halves(rows) < least ? halves(rows) : least;
      greatest = halves(rows) > greatest ? halves(rows) : greatest;
    };
    const auto put = [slots = slots_](Tuple row, std::size_t slot) {
      __atomic_store_n(slots + slot, row.payload ^ vacant, __ATOMIC_RELAXED);
    };
    each_group(
        stretch,
        [&, slots = slots_](const Tuple* rows, const std::uint32_t* slot) {
          std::size_t at[group];
          unroll<group / vector_rows>(
              [&](std::size_t i) { note(load_rows(rows + i * vector_rows)); });
          unroll<group>([&](std::size_t i) { at[i] = in_register(std::size_t{slot[i]}); });
          // Stores commit in order, so their misses overlap only if the lines are asked for first.
          unroll<group>([&](std::size_t i) { prefetch_bytes<1>(slots + at[i], 0); });
          unroll<group>([&](std::size_t i) { put(rows[i], at[i]); });
        },
        [&](Tuple row, std::uint32_t slot) {
          note(repeated(row));
          put(row, slot);
        });
    const Halves lows = least;
    const Halves highs = greatest;
    unroll<vector_rows>([&](std::size_t lane) { tally += {0, lows[2 * lane], highs[2 * lane]}; });
  }

  [[nodiscard]] std::size_t filled(Range part) const {
    std::uint32_t count = 0;
    for (std::size_t at = part.begin; at < part.end; ++at)
      count += static_cast<std::uint32_t>(slots_[at] != 0);
    return count;
  }

  [[nodiscard]] bool spans(const Tally& tally) const {
    const unsigned skip = split_.partition_bits();
    return tally.greatest >> skip < (tally.least >> skip) + split_.slots();
  }

  // Whether it holds every row. If not, it must not be probed.
  [[nodiscard]] bool seal(const Tally& tally, std::size_t filled_slots) {
    least_ = tally.least;
    width_ = tally.greatest - tally.least;
    return spans(tally) && filled_slots == tally.rows;
  }

  template <class Sink>
  void probe(Stretch stretch, Sink& sink) const {
    const std::uint32_t* const slots = slots_;
    const std::uint32_t least = least_;
    const std::uint32_t width = width_;
    LaneSink<Sink> lanes(sink);
    each_group(
        stretch,
        [&](const Tuple* rows, const std::uint32_t* slot) {
          unroll<group / vector_rows>([&](std::size_t i) {
            const Wholes probe = load_rows(rows + i * vector_rows);
            const Halves held = pick(slots, slot + i * vector_rows);
            const auto hits = (halves(probe) - least <= width) & (held != 0);
            lanes.add_where(reinterpret_cast<Halves>(hits), probe, held ^ vacant);
          });
        },
        [&](Tuple row, std::uint32_t slot) {
          sink.add_if(row.key - least <= width && slots[slot] != 0, row, slots[slot] ^ vacant);
        });
    lanes.finish();
  }

 private:
  static constexpr std::size_t group = 8;

  // Calls visit(rows, their slots) for each `group` rows, and single(row, its slot) for the rest.
  // One core reads faster from several places in turn.
  template <class Visit, class Single>
  void each_group(Stretch stretch, Visit visit, Single single) const {
    constexpr std::size_t streams = 4;
    constexpr std::size_t batch = 16;
    const Split split = split_;
    const std::size_t length = stretch.rows.size() / streams / batch * batch;
    for (std::size_t at = 0; at < length; at += batch) {
      const Tuple* const row = &stretch.rows[at];
      const std::size_t ahead = stretch.ahead(at, length, 256);
      alignas(Vector) std::uint32_t slots[streams][batch];
      unroll<streams>([&](std::size_t stream) {
        map_keys(row + stream * length, slots[stream],
                 [split](Halves keys) { return split.slot(keys); });
      });
#pragma GCC unroll 4
      for (std::size_t stream = 0; stream < streams; ++stream) {
        const Tuple* const from = row + stream * length;
        unroll<batch / group>([&](std::size_t i) {
          prefetch_bytes<group * sizeof(Tuple)>(from + i * group, ahead);
          visit(from + i * group, slots[stream] + i * group);
        });
      }
    }
    for (const Tuple rest : stretch.rows.subspan(streams * length))
      single(rest, split.slot(rest.key));
  }

  Split split_;
  std::uint32_t* slots_;
  std::uint32_t least_ = 0;
  std::uint32_t width_ = 0;
};

}  // namespace sgxbench::join
