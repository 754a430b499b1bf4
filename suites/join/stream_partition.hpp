// Partitioning in one pass with no histogram, for the tuned radix join.
#pragma once

#include <cstdint>

#include "harness/bits.hpp"
#include "harness/buffer.hpp"
#include "join/split.hpp"
#include "join/stretch.hpp"

namespace sgxbench::join {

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

  [[nodiscard]] std::size_t rows(std::size_t partition) const {
    const List list = lists_[partition];
    return list.blocks * block_rows_ - list.room + staged(partition).size();
  }

  // Calls visit(stretch) for all of a partition.
  template <class Visit>
  void each_block(std::size_t partition, Visit visit) const {
    const List list = lists_[partition];
    Rows rows = staged(partition);
    std::size_t filled = block_rows_ - list.room;
    for (std::size_t block = list.last; block != 0; block = previous_[block - 1]) {
      const Rows next(&blocks_[(block - 1) * block_rows_], std::exchange(filled, block_rows_));
      visit(Stretch{std::exchange(rows, next), next.data()});
    }
    visit(Stretch{rows});
  }

 private:
  static constexpr unsigned stage_bits = 6;
  static constexpr std::uint32_t stage_rows = 1U << stage_bits;

  // Blocks are numbered from 1, so that 0 ends a list.
  struct List {
    std::uint32_t last;
    std::uint32_t room;
    std::uint32_t blocks;
  };

  // A cursor is the next place in stage_, rotated so that the place within an area is its top
  // bits. Areas fill downwards, so one subtraction steps on, and starts over after the last row.
  static constexpr std::uint32_t cursor_step = std::uint32_t{1} << (32 - stage_bits);
  static std::size_t place_of(std::uint32_t cursor) {
    return cursor << stage_bits | cursor >> (32 - stage_bits);
  }
  [[nodiscard]] Rows staged(std::size_t partition) const {
    const std::size_t first = place_of(cursors_[partition]) + 1;
    return stage_.span().subspan(first, (partition + 1) * stage_rows - first);
  }

  static std::size_t block_rows_for(Split split, std::size_t rows);
  void flush(std::size_t first_place);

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
