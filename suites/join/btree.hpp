// A bulk-loaded B+-tree that allows equal keys, with nodes and leaves of 256 bytes.
#pragma once

#include <cstdint>

#include "harness/buffer.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

class BTree {
 public:
  explicit BTree(std::size_t rows);
  static std::uint64_t bytes(std::uint64_t rows);

  // The leaves are slices of `sorted`, which must outlive the tree.
  void load(Rows sorted);

  // The rows from the first whose key is at least `key`, to the end of the last leaf.
  [[nodiscard]] Rows from(std::uint32_t key) const;

 private:
  static constexpr std::size_t leaf_rows = 32;
  static constexpr std::size_t fanout = 31;

  struct alignas(256) Node {
    std::uint32_t count;
    std::uint32_t greatest[fanout];  // The greatest key under each child.
    std::uint32_t children[fanout];  // Numbers of nodes or, at the lowest level, of leaves.
  };

  static std::size_t nodes_for(std::size_t rows);

  Buffer<Node> nodes_;
  Rows leaves_;
  std::size_t root_ = 0;
  unsigned height_ = 0;
};

}  // namespace sgxbench::join
