// What a join must produce, worked out without a hash table and without listing the pairs.
#pragma once

#include <cstdint>

#include "harness/random.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

// Sums over all matching pairs, modulo 2^64. Each term is a product of one factor from either
// side, so a key's m x n pairs take m + n steps to sum, yet pairing the wrong rows shows.
struct Answer {
  std::uint64_t matches = 0;
  // Of the two payloads: cheap enough for a counting join to keep on the clock.
  std::uint64_t payload_product = 0;
  // Of hashes of the key and both payloads, for rows that were written out.
  std::uint64_t row_digest = 0;

  void add(std::uint32_t key, std::uint32_t build_payload, std::uint32_t probe_payload) {
    ++matches;
    payload_product += std::uint64_t{build_payload} * probe_payload;
    row_digest += build_factor({key, build_payload}) * probe_factor(probe_payload);
  }

  void operator+=(const Answer& other) {
    matches += other.matches;
    payload_product += other.payload_product;
    row_digest += other.row_digest;
  }

  static std::uint64_t build_factor(Tuple row) {
    return mix(std::uint64_t{row.key} << 32 | row.payload) | 1;
  }
  static std::uint64_t probe_factor(std::uint32_t payload) {
    return std::uint64_t{payload} * 2 + 1;
  }
};

// Sorts copies of both sides, and multiplies the sums of each key's two groups.
Answer answer_by_sorting(Rows build, Rows probe);

}  // namespace sgxbench::join
