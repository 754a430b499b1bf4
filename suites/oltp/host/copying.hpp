// oltp/copy, as the host runs it.
#pragma once

#include <functional>
#include <span>

#include "harness/benchmark.hpp"

namespace sgxbench::oltp {

// Copies all of `words`, and gives the sum of the copy's words in `part`.
using Copy = std::function<std::uint64_t(std::span<const std::uint64_t> words, Range part)>;

Needs copy_needs(const Params& params);
Result run_copy(const Params& params, const Copy& copy);

}  // namespace sgxbench::oltp
