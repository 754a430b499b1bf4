// What the memory suite's benchmarks share: the array's size, and the array that two of them use.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "harness/benchmark.hpp"
#include "harness/buffer.hpp"
#include "harness/input_cache.hpp"
#include "harness/random.hpp"

namespace sgxbench::memory {

using Words = std::span<std::uint64_t>;

inline std::uint64_t bytes_of(const Params& params, std::uint64_t least, std::uint64_t most) {
  const std::uint64_t bytes = params.number("bytes", least, most);
  if (pow2(ceil_log2(bytes)) != bytes) {
    throw Invalid("bytes='" + params.text("bytes") + "' is not a power of two");
  }
  return bytes;
}

inline bool writes(const Params& params) {
  return params.choice<bool>("access", {{"read", false}, {"write", true}});
}

inline std::string array_name(std::uint64_t bytes) { return "array " + std::to_string(bytes); }

// Cases of one size share the pages, and each fills them anew: word i is mix(i) for reading, and
// 0 for writing. That also leaves the caches alike, whichever case came before.
inline Words filled_array(std::uint64_t bytes, bool for_writing) {
  const Words words = cached_inputs(array_name(bytes), [&] {
                        return std::make_unique<Buffer<std::uint64_t>>(bytes / 8);
                      })->span();
  run_team(1, [&](Worker&) {
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = for_writing ? 0 : mix(i);
  });
  return words;
}

// What reading every word of a filled array once adds up to, without reading any.
inline std::uint64_t sum_of_filling(std::uint64_t words) {
  std::uint64_t sum = 0;
  for (std::uint64_t i = 0; i < words; ++i) sum += mix(i);
  return sum;
}

}  // namespace sgxbench::memory
