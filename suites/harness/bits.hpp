// Integer arithmetic for sizing tables and partitions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sgxbench {

inline constexpr std::size_t cache_line_bytes = 64;

// The least b with 2^b >= n.
constexpr unsigned ceil_log2(std::uint64_t n) {
  return n <= 1 ? 0 : 64 - static_cast<unsigned>(__builtin_clzll(n - 1));
}

constexpr std::uint64_t ceil_div(std::uint64_t n, std::uint64_t by) { return (n + by - 1) / by; }

constexpr std::uint64_t pow2(unsigned bits) { return std::uint64_t{1} << bits; }

constexpr std::uint32_t low_mask(unsigned bits) {
  return static_cast<std::uint32_t>(pow2(bits) - 1);
}

}  // namespace sgxbench
