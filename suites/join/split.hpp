// How the tuned radix join sends a key to a partition, and to a slot within it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "join/hash.hpp"
#include "join/lanes.hpp"

namespace sgxbench::join {

// The hash is a key's low bits, moved along by a hash of those well above them. So the keys 0 to
// n - 1, or 1 to n, get a slot each, and keys that differ only in high bits still spread. Two keys
// of one partition differ above its `partition_bits`.
class Split {
 public:
  Split(unsigned key_bits, unsigned partition_bits)
      : bits_(std::clamp(key_bits, partition_bits + min_slot_bits, 30U)),
        partition_bits_(partition_bits) {}

  [[nodiscard]] unsigned partition_bits() const { return partition_bits_; }
  [[nodiscard]] std::size_t partitions() const { return pow2(partition_bits_); }
  [[nodiscard]] std::size_t slots() const { return pow2(bits_ - partition_bits_); }

  // Of one key, or of a vector of them.
  template <class Keys>
  [[nodiscard]] Keys partition(Keys keys) const {
    return hash(keys) & low_mask(partition_bits_);
  }
  template <class Keys>
  [[nodiscard]] Keys slot(Keys keys) const {
    return (hash(keys) & low_mask(bits_)) >> partition_bits_;
  }

 private:
  static constexpr unsigned min_slot_bits = 3;  // Whole vectors, at every level.

  template <class Keys>
  [[nodiscard]] Keys hash(Keys keys) const {
    return keys + (((keys >> (bits_ + 1)) * golden_ratio) >> (32 - bits_));
  }

  unsigned bits_;
  unsigned partition_bits_;
};

// Sets to[i] = of(rows[i].key) for a batch of rows, a vector of keys at a time.
template <std::size_t Batch, class Of>
inline void map_keys(const Tuple* rows, std::uint32_t (&to)[Batch], Of of) {
  unroll<Batch / (2 * vector_rows)>([&](std::size_t i) {
    const Halves values = of(load_keys(rows + 2 * vector_rows * i));
    __builtin_memcpy(to + 2 * vector_rows * i, &values, sizeof values);
  });
  // Reading them back from memory is cheaper than taking them out of the vectors.
  asm volatile("" : "+m"(to));
}

}  // namespace sgxbench::join
