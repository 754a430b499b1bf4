#include "join/btree.hpp"

#include <algorithm>

#include "harness/bits.hpp"

namespace sgxbench::join {
namespace {

// The first of `count` positions whose key is at least `key`, or `count`.
template <class KeyAt>
std::size_t first_at_least(std::size_t count, std::uint32_t key, KeyAt key_at) {
  std::size_t low = 0;
  while (low < count) {
    const std::size_t middle = (low + count) / 2;
    if (key_at(middle) < key) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

}  // namespace

std::size_t BTree::nodes_for(std::size_t rows) {
  std::size_t nodes = 0;
  for (std::size_t width = ceil_div(rows, leaf_rows); width > 1; nodes += width) {
    width = ceil_div(width, fanout);
  }
  return nodes;
}

BTree::BTree(std::size_t rows) : nodes_(nodes_for(rows)) {}

std::uint64_t BTree::bytes(std::uint64_t rows) { return nodes_for(rows) * sizeof(Node); }

void BTree::load(Rows sorted) {
  leaves_ = sorted;
  std::size_t below = 0;  // The first child of the level being covered.
  std::size_t level = 0;  // The first node of the level being written.
  std::size_t rows_a_child = leaf_rows;
  for (std::size_t width = ceil_div(sorted.size(), leaf_rows); width > 1; ++height_) {
    for (std::size_t child = 0; child < width; ++child) {
      Node& node = nodes_[level + child / fanout];
      node.greatest[node.count] =
          sorted[std::min(sorted.size(), (child + 1) * rows_a_child) - 1].key;
      node.children[node.count++] = static_cast<std::uint32_t>(below + child);
    }
    width = ceil_div(width, fanout);
    rows_a_child *= fanout;
    root_ = below = level;
    level += width;
  }
}

Rows BTree::from(std::uint32_t key) const {
  std::size_t at = root_;
  for (unsigned depth = 0; depth < height_; ++depth) {
    const Node& node = nodes_[at];
    const std::size_t child =
        first_at_least(node.count, key, [&](std::size_t i) { return node.greatest[i]; });
    if (child == node.count) return {};
    at = node.children[child];
  }
  const Rows leaf = leaves_.subspan(at * leaf_rows);
  return leaf.subspan(first_at_least(std::min(leaf_rows, leaf.size()), key,
                                     [&](std::size_t i) { return leaf[i].key; }));
}

}  // namespace sgxbench::join
