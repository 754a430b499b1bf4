// The steps of the tuned selection, on one thread's part of a bitmap. No branch depends on a row.
#pragma once

#include <cstdint>
#include <span>

#include "harness/team.hpp"
#include "scan/decoders.hpp"
#include "scan/streams.hpp"
#include "tpch/filters.hpp"

namespace sgxbench::tpch {

class Selection {
 public:
  using Offsets = std::span<const scan::Offset>;

  static std::size_t words_for(std::size_t rows) {
    return ceil_div(rows, scan::block_words * word_rows) * scan::block_words;
  }

  // The bitmap has words_for(rows) zeros.
  Selection(const Worker& worker, std::span<Word> bitmap)
      : bitmap_(bitmap.data()), words_(worker.share(bitmap.size(), scan::block_words)) {}

  [[nodiscard]] std::size_t count() const { return count_; }

  // Selects by filter(first row), from several places in turn.
  template <class Filter>
  [[gnu::noinline, gnu::flatten]] void scan(std::size_t rows, Filter filter) {
    constexpr std::size_t streams = 4;
    const std::size_t end = std::max(words_.begin, std::min(words_.end, rows / word_rows));
    const std::size_t length = scan::stream_length<streams, word_rows>(end - words_.begin);
    std::size_t count = 0;
    const auto take = [&, bitmap = bitmap_](std::size_t at, Word wanted) {
      count += ones(bitmap[at] = filter(at * word_rows) & wanted);
    };
    for (std::size_t at = words_.begin; at < words_.begin + length; ++at) {
#pragma GCC unroll 1
      for (std::size_t stream = 0; stream < streams; ++stream) take(at + stream * length, ~Word{});
    }
    for (std::size_t at = words_.begin + streams * length; at < end; ++at) take(at, ~Word{});
    if (end < words_.end && end * word_rows < rows) take(end, pow2(rows % word_rows) - 1);
    count_ = count;
  }

  // Drops the rows for which keep(row) is false. Only selected rows are asked.
  template <class Keep>
  [[gnu::noinline, gnu::flatten]] void refine(Keep keep) {
    // What is not written here is masked. Clearing it would be a call to memset.
    alignas(Vector) Code dropped[scan::block_words * word_rows];
    std::size_t count = 0;
    each_block([&](std::size_t first, Offsets offsets) {
      const auto base = static_cast<Key>(first * word_rows);
      // With the offsets of a group loaded first, no load waits for a store's address.
      const auto ask = [&](const scan::Offset* from, auto group) {
        unroll<group.size()>([&](std::size_t i) { group[i] = in_register(Key{from[i]}); });
        for (const Key at : group) dropped[at] = static_cast<Code>(keep(base + at) - 1);
      };
      std::size_t at = 0;
      for (; at + 4 <= offsets.size(); at += 4) ask(&offsets[at], std::array<Key, 4>{});
      for (; at < offsets.size(); ++at) ask(&offsets[at], std::array<Key, 1>{});
      for (std::size_t i = 0; i < scan::block_words; ++i)
        count += ones(bitmap_[first + i] &= ~less<Code>(dropped + i * word_rows, Code{0}));
    });
    count_ = count;
  }

  // Writes tuple_of(row) for each selected row.
  template <class Tuple, class TupleOf>
  [[gnu::noinline, gnu::flatten]] void write(Tuple* to, TupleOf tuple_of) const {
    each_block([&](std::size_t first, Offsets offsets) {
      const auto base = static_cast<Key>(first * word_rows);
      for (const scan::Offset at : offsets) *to++ = tuple_of(base + at);
    });
  }

 private:
  template <class Visit>
  void each_block(Visit visit) const {
    if (count_ == 0) return;
    const std::size_t usual = count_ * scan::block_words / words_.size();
    alignas(Vector) scan::BlockOffsets room;
    for (std::size_t first = words_.begin; first < words_.end; first += scan::block_words)
      visit(first, scan::decode_block(bitmap_ + first, usual, room));
  }

  Word* bitmap_;
  Range words_;
  std::size_t count_ = 0;
};

}  // namespace sgxbench::tpch
