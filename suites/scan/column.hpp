// The column of random bytes that the scan benchmarks share, and how they are timed.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "harness/benchmark.hpp"
#include "harness/buffer.hpp"

namespace sgxbench::scan {

struct Column {
  Buffer<std::uint64_t> words;
  std::uint64_t bytes = 0;
  // Kept while generating. Bytes past the end count as zeros.
  std::uint64_t word_sum = 0;

  template <class T>
  [[nodiscard]] std::span<const T> values() const {
    return {reinterpret_cast<const T*>(words.data()), bytes / sizeof(T)};
  }
};

// From the parameters `bytes`, `seed` and `threads`.
const Column& column_of(const Params& params);
Needs column_needs(const Params& params, std::uint64_t output_bytes);

// Times pass(worker). A small column is passed over many times, after once to warm the cache,
// so that the time is long enough to read.
Result time_passes(const Params& params, const std::function<void(Worker&)>& pass);

}  // namespace sgxbench::scan
