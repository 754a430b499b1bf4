// How keys choose their partitions and buckets.
#pragma once

#include <algorithm>
#include <cstdint>

#include "harness/bits.hpp"

namespace sgxbench::join {

inline constexpr std::uint32_t golden_ratio = 0x9e3779b1;

// Some of a key's bits, as they are.
struct Radix {
  unsigned shift;
  std::uint32_t mask;

  static constexpr Radix of(unsigned bits, unsigned above = 0) { return {above, low_mask(bits)}; }
  [[nodiscard]] constexpr std::size_t bins() const { return std::size_t{mask} + 1; }
  constexpr std::size_t operator()(std::uint32_t key) const { return (key >> shift) & mask; }
};

// A key's low bits, moved along by a hash of its high bits. The paper's dense keys fill buckets
// as evenly as under its identity hash, and keys that differ only in high bits do not collide.
class FoldedHash {
 public:
  explicit constexpr FoldedHash(unsigned bits)
      : bits_(std::clamp(bits, 1U, 31U)), mask_(low_mask(bits_)) {}

  [[nodiscard]] constexpr unsigned bits() const { return bits_; }
  [[nodiscard]] constexpr std::size_t buckets() const { return pow2(bits_); }
  constexpr std::uint32_t operator()(std::uint32_t key) const {
    return (key + (((key >> bits_) * golden_ratio) >> (32 - bits_))) & mask_;
  }

 private:
  unsigned bits_;
  std::uint32_t mask_;
};

}  // namespace sgxbench::join
