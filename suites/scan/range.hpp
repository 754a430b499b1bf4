// The SIMD range scan, for T of std::uint8_t or std::uint16_t.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sgxbench::scan {

// Values that one bitmap word covers. Threads' shares are cut at multiples of it.
inline constexpr std::size_t word_values = 64;

// Ids past the last one that to_row_ids may scribble on.
inline constexpr std::size_t row_id_slack = 8;

template <class T>
struct RangeScan {
  // Both are included, and low <= high.
  T low;
  T high;

  // Each returns the number of matches.
  [[nodiscard]] std::uint64_t count(std::span<const T> values) const;
  // Bit i of the bitmap is for values[i]. The last word's spare bits are 0.
  std::uint64_t to_bitmap(std::span<const T> values, std::uint64_t* bitmap) const;
  // The id of values[i] is first_id + i.
  std::uint64_t to_row_ids(std::span<const T> values, std::uint64_t first_id,
                           std::uint64_t* ids) const;
};

extern template struct RangeScan<std::uint8_t>;
extern template struct RangeScan<std::uint16_t>;

}  // namespace sgxbench::scan
