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
  static constexpr std::uint32_t stage_rows = 64;

  // Blocks are numbered from 1, so that 0 ends a list.
  struct List {
    std::uint32_t last;
    std::uint32_t room;
    std::uint32_t blocks;
  };

  // A cursor is the place of an area's latest row, in units that give an area 256 of them. Areas
  // fill downwards, so a subtraction from the lowest byte steps on, and starts over after the end.
  static constexpr std::uint32_t row_units = 256 / stage_rows;
  [[nodiscard]] Rows staged(std::size_t partition) const {
    const std::size_t rows = -(cursors_[partition] / row_units) % stage_rows;
    return stage_.span().first((partition + 1) * stage_rows).last(rows);
  }

  static std::size_t block_rows_for(Split split, std::size_t rows);
  template <bool Hashes>
  void run_as(Rows rows);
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
