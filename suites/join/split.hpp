// How the tuned radix join sends a key to a partition, and to a slot within it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "join/hash.hpp"

namespace sgxbench::join {

// The partition is a key's low bits. Unless the keys are close together, a hash of all the others
// moves it along, so that keys with gaps still fill every partition. Two keys of one partition
// differ above those low bits, and the next bits are the slot: consecutive keys get a slot each.
class Split {
 public:
  Split(unsigned key_bits, unsigned partition_bits, bool close_keys = false)
      : hashes_(!close_keys),
        partition_bits_(partition_bits),
        slot_bits_(std::clamp(key_bits, partition_bits + min_slot_bits, 30U) - partition_bits) {}

  [[nodiscard]] bool hashes() const { return hashes_; }
  [[nodiscard]] unsigned partition_bits() const { return partition_bits_; }
  [[nodiscard]] std::size_t partitions() const { return pow2(partition_bits_); }
  [[nodiscard]] std::size_t slots() const { return pow2(slot_bits_); }

  // Of one key, or of a vector of them. There must be at least two partitions.
  template <class Keys>
  [[nodiscard]] Keys partition(Keys keys) const {
    if (!hashes_) return keys & low_mask(partition_bits_);
    const Keys hash = ((keys >> partition_bits_) * golden_ratio) >> (32 - partition_bits_);
    return (keys + hash) & low_mask(partition_bits_);
  }
  template <class Keys>
  [[nodiscard]] Keys slot(Keys keys) const {
    return (keys >> partition_bits_) & low_mask(slot_bits_);
  }

 private:
  static constexpr unsigned min_slot_bits = 3;  // Whole vectors, at every level.

  bool hashes_;
  unsigned partition_bits_;
  unsigned slot_bits_;
};

}  // namespace sgxbench::join
