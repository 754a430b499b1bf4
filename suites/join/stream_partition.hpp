// Partitioning in one pass with no histogram, for the tuned radix join.
#pragma once

#include <cstdint>

#include "harness/bits.hpp"
#include "harness/buffer.hpp"
#include "join/hash.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

// Splits a hash into a partition, from its low bits, and a slot within that partition.
struct Split {
  FoldedHash hash;
  unsigned partition_bits;

  [[nodiscard]] std::size_t partitions() const { return pow2(partition_bits); }
  [[nodiscard]] std::size_t slots() const { return hash.buckets() >> partition_bits; }
  [[nodiscard]] std::uint32_t partition(std::uint32_t key) const {
    return hash(key) & low_mask(partition_bits);
  }
  [[nodiscard]] std::uint32_t slot(std::uint32_t key) const { return hash(key) >> partition_bits; }
};

// One thread's partitions of its share of a relation.
//
// Rows gather in a small staging area for each partition, which stays in the cache. A full area
// goes to memory with streaming stores, so a row costs no read of its destination and, on 4 KiB
// pages, a fraction of a TLB miss. Partitions are lists of blocks, so no size is needed ahead.
class alignas(cache_line_bytes) StreamPartitioner {
 public:
  StreamPartitioner(Split split, std::size_t rows);
  static std::uint64_t bytes(Split split, std::uint64_t rows);

  // Call it once. The blocks are visible to other threads after their next sync.
  void run(Rows rows);

  // Calls visit(rows, the rows that will follow) for each stretch of a partition.
  template <class Visit>
  void each_block(std::size_t partition, Visit visit) const {
    const List list = lists_[partition];
    const std::size_t staged = cursors_[partition] - partition * stage_rows;
    Rows rows(&stage_[partition * stage_rows], staged);
    std::size_t filled = block_rows_ - list.room;
    for (std::size_t block = list.last; block != 0; block = previous_[block - 1]) {
      const Rows next(&blocks_[(block - 1) * block_rows_], std::exchange(filled, block_rows_));
      visit(std::exchange(rows, next), next);
    }
    visit(rows, Rows());
  }

 private:
  static constexpr std::uint32_t stage_rows = 32;

  // Blocks are numbered from 1, so that 0 ends a list.
  struct List {
    std::uint32_t last;
    std::uint32_t room;
  };

  static std::size_t block_rows_for(Split split, std::size_t rows);
  void flush(std::size_t partition);

  Split split_;
  std::size_t block_rows_;
  std::uint32_t blocks_used_ = 0;
  Buffer<Tuple> stage_;
  Buffer<std::uint32_t> cursors_;
  Buffer<List> lists_;
  Buffer<std::uint32_t> previous_;
  Buffer<Tuple> blocks_;
};

}  // namespace sgxbench::join
