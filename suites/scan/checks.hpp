// The scan's answers, from plain comparisons. The check functions throw WrongAnswer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "harness/benchmark.hpp"
#include "scan/range.hpp"

namespace sgxbench::scan {

template <class T>
bool selects(RangeScan<T> range, T value) {
  return (static_cast<int>(range.low <= value) & static_cast<int>(value <= range.high)) != 0;
}

template <class T>
std::uint64_t expected_count(RangeScan<T> range, std::span<const T> values) {
  constexpr std::size_t block = 192;  // Its count fits a T, which lets the compiler vectorise.
  std::uint64_t total = 0;
  for (std::size_t at = 0; at < values.size(); at += block) {
    T count = 0;
    for (const T value : values.subspan(at, std::min(block, values.size() - at))) {
      count += static_cast<T>(selects(range, value));
    }
    total += count;
  }
  return total;
}

// As many distinct positions as there are matches, each of them a match, are exactly the matches.
template <class T>
void check_bitmap(RangeScan<T> range, std::span<const T> values,
                  std::span<const std::uint64_t> bitmap, std::uint64_t matches) {
  std::uint64_t set = 0;
  for (std::size_t i = 0; i < bitmap.size(); ++i) {
    for (std::uint64_t word = bitmap[i]; word != 0; word &= word - 1, ++set) {
      const std::size_t at = i * word_values + static_cast<std::size_t>(__builtin_ctzll(word));
      if (at >= values.size() || !selects(range, values[at])) {
        throw WrongAnswer("the bitmap selects a value that is out of range");
      }
    }
  }
  check_answer("the number of bits set", set, matches);
}

template <class T>
void check_row_ids(RangeScan<T> range, std::span<const T> values, std::uint64_t first_id,
                   std::span<const std::uint64_t> ids) {
  std::uint64_t least = first_id;
  for (const std::uint64_t id : ids) {
    if (id < least || id - first_id >= values.size() || !selects(range, values[id - first_id])) {
      throw WrongAnswer("the row id " + std::to_string(id) + " is out of order or no match");
    }
    least = id + 1;
  }
}

}  // namespace sgxbench::scan
