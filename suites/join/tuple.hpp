#pragma once

#include <cstdint>
#include <span>

namespace sgxbench::join {

struct alignas(8) Tuple {
  std::uint32_t key;
  std::uint32_t payload;
};

using Rows = std::span<const Tuple>;

// Positions in a relation are 32 bits, as in the paper. This leaves room for padding.
inline constexpr std::uint64_t max_rows = 4'000'000'000;

}  // namespace sgxbench::join
