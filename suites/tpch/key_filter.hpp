// Tells most keys that have no partner in a join, so that their rows need not be selected.
#pragma once

#include <algorithm>

#include "join/tuple.hpp"
#include "tpch/filters.hpp"

namespace sgxbench::tpch {

// A bit for a key's low bits. With no hash, a table in the order of its keys reads it in order.
class KeyFilter {
 public:
  explicit KeyFilter(std::size_t rows) : words_(bytes(rows) / sizeof(Word)) {}

  static std::uint64_t bytes(std::uint64_t rows) { return pow2(ceil_log2(rows)) * sizeof(Word); }

  // Threads may add at once.
  void add(join::Rows rows) {
    for (const join::Tuple row : rows) {
      Word* const word = &words_[row.key / word_rows & (words_.size() - 1)];
      __atomic_fetch_or(word, pow2(row.key % word_rows), __ATOMIC_RELAXED);
    }
  }

  // Gives may_have(key), which is true of every key that was added.
  [[nodiscard]] auto test() const {
    return [words = words_.data(), last = words_.size() - 1](Key key) {
      return (words[key / word_rows & last] >> key % word_rows & 1) != 0;
    };
  }

 private:
  Buffer<Word> words_;
};

}  // namespace sgxbench::tpch
