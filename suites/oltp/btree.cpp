#include "oltp/btree.hpp"

#include <algorithm>

#include "harness/refusal.hpp"

namespace sgxbench::oltp {
namespace {

template <class Node>
unsigned keys_up_to(const Node& node, Key key) {
  const Key* const keys = node.keys.data();
  return static_cast<unsigned>(std::upper_bound(keys, keys + node.count, key) - keys);
}

}  // namespace

BTree::BTree(std::uint64_t nodes) : pool_(nodes) {}

Value* BTree::find(Key key) {
  std::uint32_t at = root_;
  for (unsigned level = height_; level > 0; --level) {
    const Inner& inner = pool_[at].inner;
    at = inner.children[keys_up_to(inner, key)];
  }
  Leaf& leaf = pool_[at].leaf;
  const unsigned after = keys_up_to(leaf, key);
  return after != 0 && leaf.keys[after - 1] == key ? &leaf.values[after - 1] : nullptr;
}

// Full nodes are split on the way down, so a parent always has room.
Value& BTree::insert(Key key) {
  if (full(root_, height_)) {
    const std::uint32_t root = new_node();
    pool_[root].inner.children[0] = std::exchange(root_, root);
    ++height_;
  }
  std::uint32_t at = root_;
  for (unsigned level = height_; level > 0; --level) {
    Inner& inner = pool_[at].inner;
    unsigned slot = keys_up_to(inner, key);
    if (full(inner.children[slot], level - 1)) {
      split_child(inner, slot, level - 1);
      if (key >= inner.keys[slot]) ++slot;
    }
    at = inner.children[slot];
  }
  Leaf& leaf = pool_[at].leaf;
  const unsigned slot = keys_up_to(leaf, key);
  for (unsigned i = leaf.count++; i > slot; --i) {
    leaf.keys[i] = leaf.keys[i - 1];
    leaf.values[i] = leaf.values[i - 1];
  }
  leaf.keys[slot] = key;
  return leaf.values[slot];
}

std::uint32_t BTree::new_node() {
  if (used_ == pool_.size()) throw Failed("the B-tree has run out of nodes");
  return used_++;
}

bool BTree::full(std::uint32_t node, unsigned level) const {
  return level == 0 ? pool_[node].leaf.count == leaf_pairs : pool_[node].inner.count == inner_keys;
}

void BTree::split_child(Inner& parent, unsigned slot, unsigned level) {
  const std::uint32_t sibling = new_node();
  Key separator = 0;
  if (level == 0) {
    Leaf& left = pool_[parent.children[slot]].leaf;
    Leaf& right = pool_[sibling].leaf;
    left.count = right.count = leaf_pairs / 2;
    for (unsigned i = 0; i < right.count; ++i) {
      right.keys[i] = left.keys[left.count + i];
      right.values[i] = left.values[left.count + i];
    }
    right.next = std::exchange(left.next, sibling);
    separator = right.keys[0];
  } else {
    Inner& left = pool_[parent.children[slot]].inner;
    Inner& right = pool_[sibling].inner;
    left.count = inner_keys / 2;
    right.count = inner_keys - left.count - 1;
    for (unsigned i = 0; i < right.count; ++i) right.keys[i] = left.keys[left.count + 1 + i];
    for (unsigned i = 0; i <= right.count; ++i) {
      right.children[i] = left.children[left.count + 1 + i];
    }
    separator = left.keys[left.count];
  }
  for (unsigned i = parent.count++; i > slot; --i) {
    parent.keys[i] = parent.keys[i - 1];
    parent.children[i + 1] = parent.children[i];
  }
  parent.keys[slot] = separator;
  parent.children[slot + 1] = sibling;
}

}  // namespace sgxbench::oltp
