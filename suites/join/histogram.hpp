// The paper's three shapes of the radix histogram. Each adds the rows' bins to `counts`.
#pragma once

#include <cstdint>

#include "join/hash.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

using CountBins = void (*)(Rows rows, Radix radix, std::uint32_t* counts);

void count_naive(Rows rows, Radix radix, std::uint32_t* counts);

// Nine bins and the loop's own state fill x86-64's registers. A tenth goes to the stack.
inline constexpr unsigned best_unroll = 9;
inline constexpr unsigned max_unroll = 16;
CountBins count_unrolled(unsigned rows_a_batch = best_unroll);

inline constexpr unsigned best_simd_unroll = 5;
inline constexpr unsigned max_simd_unroll = 6;
CountBins count_simd(unsigned vectors_a_batch = best_simd_unroll);

}  // namespace sgxbench::join
