// Radix partitioning as in the paper: a histogram, prefix sums, and a copy.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/buffer.hpp"
#include "harness/team.hpp"
#include "join/hash.hpp"
#include "join/histogram.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

// The two loops of a pass, in one of the paper's code shapes.
struct Loops {
  CountBins count;
  // Copies each row to out[cursors[its bin]++].
  void (*copy)(Rows rows, Radix radix, std::uint32_t* cursors, Tuple* out);

  static Loops naive();
  static Loops unrolled();
};

struct Pass {
  Loops loops;
  Radix radix;
  // Rows left empty after each partition. Dense keys make partitions of equal size, whose
  // cursors would otherwise all fall into the same cache sets.
  std::size_t padding_rows;
  Phase histogram_phase;
  Phase copy_phase;

  [[nodiscard]] std::size_t output_rows(std::size_t rows) const {
    return rows + radix.bins() * padding_rows;
  }
};

// Three cache lines, as in the authors' code.
inline constexpr std::size_t line_padding_rows = 3 * cache_line_bytes / sizeof(Tuple);

// A pass that one thread makes alone.
class SerialPartitioner {
 public:
  explicit SerialPartitioner(const Pass& pass);
  void run(Worker& worker, Rows rows, Tuple* out);
  [[nodiscard]] Rows partition(std::size_t bin) const;

 private:
  Pass pass_;
  Buffer<std::uint32_t> counts_;
  Buffer<std::uint32_t> cursors_;
  Tuple* out_ = nullptr;
};

// A stable pass that a whole team makes together. Every worker calls run, which ends in a sync.
class TeamPartitioner {
 public:
  TeamPartitioner(const Pass& pass, unsigned threads);
  static std::uint64_t bytes(std::size_t bins, unsigned threads);

  void run(Worker& worker, Rows rows, Tuple* out);
  // Where the partition lies in `out`.
  [[nodiscard]] Range partition(std::size_t bin) const { return partitions_[bin]; }

 private:
  Pass pass_;
  std::size_t stride_;
  Buffer<std::uint32_t> counts_;
  Buffer<std::uint32_t> cursors_;
  std::vector<Range> partitions_;
};

}  // namespace sgxbench::join
