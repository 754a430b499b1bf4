// A YCSB-like mix of operations on uniformly random keys of one B-tree.
#pragma once

#include "harness/benchmark.hpp"
#include "oltp/btree.hpp"

namespace sgxbench::oltp {

struct Mix {
  // The tree is filled until it has that many pairs, or that many nodes.
  std::uint64_t pairs = 0;
  std::uint64_t nodes = 0;
  std::uint64_t operations = 0;
  std::uint64_t read_percent = 0;
  // Whether the other operations insert new pairs, or update old ones.
  bool inserts = false;

  static Mix updating(std::uint64_t pairs, std::uint64_t operations, std::uint64_t read_percent);
  static Mix growing(std::uint64_t bytes, std::uint64_t operations);
  // From the parameters `bytes` and `operations`.
  static Mix growing(const Params& params);

  [[nodiscard]] std::uint64_t most_nodes() const;
  [[nodiscard]] Needs needs() const;
};

class Workload {
 public:
  explicit Workload(const Mix& mix);

  void run();
  // Replays the operations on a flat array. Gives the digest of what was read.
  [[nodiscard]] std::uint64_t check() const;

 private:
  Mix mix_;
  BTree tree_;
  std::uint64_t first_pairs_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace sgxbench::oltp
