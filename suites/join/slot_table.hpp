// The tuned radix join's in-cache table.
#pragma once

#include <cstdint>

#include "harness/vector.hpp"
#include "join/chain_table.hpp"
#include "join/stream_partition.hpp"

namespace sgxbench::join {

// Each slot holds one whole row, so most probes are one load and no branch. Rows that lose
// their slot go to a chained table, which is searched only if there are any.
//
// An empty slot holds a key that cannot be looked up there. That is 0, whose hash is 0, and in
// the one slot for that hash it is 1.
class alignas(cache_line_bytes) SlotTable {
 public:
  explicit SlotTable(Split split)
      : split_(split),
        slots_(split.slots()),
        displaced_(split.slots()),
        chains_(split.slots() / 2, split.partition_bits) {}

  static std::uint64_t bytes(Split split) {
    return 2 * split.slots() * sizeof(Tuple) + ChainTable::bytes(split.slots() / 2);
  }

  void clear() {
    for (Tuple& slot : slots_.span()) slot = {};
    displaced_rows_ = 0;
  }

  // `next` is what will be read after `rows`, and is prefetched meanwhile.
  void insert(Rows rows, Rows next) {
    Tuple* const slots = slots_.data();
    each_slot(rows, next, [&](Tuple row, std::size_t slot) {
      if (row.key == 0 || slots[slot].key != 0) [[unlikely]]
        return displace(row);
      slots[slot] = row;
    });
  }

  void seal(std::size_t partition) {
    if (partition == 0 && slots_[0].key == 0) slots_[0].key = 1;
    if (displaced_rows_ != 0) chains_.build<4>(displaced_.span().first(displaced_rows_));
  }

  template <class Sink>
  void probe(Rows rows, Rows next, Sink& sink) const {
    const Tuple* const slots = slots_.data();
    each_slot(rows, next, [&](Tuple row, std::size_t slot) {
      sink.add_if(slots[slot].key == row.key, row, slots[slot].payload);
    });
    if (displaced_rows_ != 0) chains_.probe(rows, sink);
  }

 private:
  template <class Visit>
  void each_slot(Rows rows, Rows next, Visit visit) const {
    constexpr std::size_t batch = 32;
    const Split split = split_;
    std::size_t at = 0;
    for (; at + batch <= rows.size(); at += batch) {
      std::uint32_t slots[batch];
      for (std::size_t i = 0; i < batch; ++i) slots[i] = split.slot(rows[at + i].key);
      if (at < next.size()) prefetch_bytes<batch * sizeof(Tuple)>(&next[at], 0);
      for (std::size_t i = 0; i < batch; i += 4) {
        unroll<4>([&](std::size_t j) { visit(rows[at + i + j], slots[i + j]); });
      }
    }
    for (const Tuple row : rows.subspan(at)) visit(row, split.slot(row.key));
  }

  [[gnu::noinline]] void displace(Tuple row) {
    if (displaced_rows_ == displaced_.size()) {
      Buffer<Tuple> larger(2 * displaced_rows_);
      for (std::size_t i = 0; i < displaced_rows_; ++i) larger[i] = displaced_[i];
      displaced_ = std::move(larger);
    }
    displaced_[displaced_rows_++] = row;
  }

  Split split_;
  Buffer<Tuple> slots_;
  Buffer<Tuple> displaced_;
  std::size_t displaced_rows_ = 0;
  ChainTable chains_;
};

}  // namespace sgxbench::join
