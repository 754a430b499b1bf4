// A B+-tree of 8-byte keys and 128-byte values, in nodes of one page. It only grows.
#pragma once

#include <array>
#include <cstdint>

#include "harness/buffer.hpp"

namespace sgxbench::oltp {

using Key = std::uint64_t;
using Value = std::array<std::uint64_t, 16>;

class BTree {
 public:
  static constexpr unsigned leaf_pairs = 30;

  // Enough for that many pairs, even if every node is only half full.
  static constexpr std::uint64_t nodes_for(std::uint64_t pairs) {
    return pairs / (leaf_pairs / 2) * 101 / 100 + 8;
  }

  explicit BTree(std::uint64_t nodes);

  // Null if the key is absent.
  Value* find(Key key);
  // The key must be new. Gives the place of its value.
  Value& insert(Key key);

  [[nodiscard]] std::uint64_t nodes() const { return used_; }

  // Calls `visit(key, value)` along the chain of leaves.
  template <class Visit>
  void walk(Visit visit) const {
    std::uint32_t at = 0;
    do {
      const Leaf& leaf = pool_[at].leaf;
      for (unsigned i = 0; i < leaf.count; ++i) visit(leaf.keys[i], leaf.values[i]);
      at = leaf.next;
    } while (at != 0);
  }

 private:
  static constexpr unsigned inner_keys = 340;

  struct Leaf {
    std::uint32_t count;
    std::uint32_t next;  // Node 0 is always the first leaf, so 0 ends the chain.
    std::array<Key, leaf_pairs> keys;
    std::array<Value, leaf_pairs> values;
  };
  // Child i holds the keys from keys[i - 1] up to, but without, keys[i].
  struct Inner {
    std::uint32_t count;
    std::array<std::uint32_t, inner_keys + 1> children;
    std::array<Key, inner_keys> keys;
  };
  union alignas(platform::page_bytes) Node {
    Leaf leaf;
    Inner inner;
  };
  static_assert(sizeof(Node) == platform::page_bytes);

  std::uint32_t new_node();
  [[nodiscard]] bool full(std::uint32_t node, unsigned level) const;
  void split_child(Inner& parent, unsigned slot, unsigned level);

  Buffer<Node> pool_;
  std::uint32_t used_ = 1;
  std::uint32_t root_ = 0;
  unsigned height_ = 0;
};

}  // namespace sgxbench::oltp
