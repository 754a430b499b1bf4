// The joins. Each allocates its working memory, then runs on the clock, and is right for any
// keys. The `_bytes` function beside it bounds that memory.
#pragma once

#include <cstdint>

#include "harness/team.hpp"
#include "join/output.hpp"
#include "join/task_queue.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

struct Size {
  std::uint64_t build_rows;
  std::uint64_t probe_rows;
  unsigned threads;
  // R's keys are known to be 1 to |R|, so that no partition or bucket will overflow.
  bool dense;

  [[nodiscard]] std::uint64_t input_bytes() const {
    return (build_rows + probe_rows) * sizeof(Tuple);
  }
};

struct Join {
  Rows build;
  Rows probe;
  unsigned threads;
  Output* output;
};

enum class Variant : std::uint8_t { naive, unrolled, tuned };

inline constexpr Phase build_phase{0, "build"};
inline constexpr Phase probe_phase{1, "probe"};

struct RhoOptions {
  Variant variant = Variant::unrolled;
  unsigned passes = 2;
  unsigned radix_bits = 0;  // 0 fits partitions to the cache.
  Guard queue = Guard::lock_free;
};

Timing rho(const Join& join, const RhoOptions& options);
std::uint64_t rho_bytes(const Size& size, const RhoOptions& options);

// What rho calls for Variant::tuned.
Timing tuned_rho(const Join& join, unsigned radix_bits);
std::uint64_t tuned_rho_bytes(const Size& size, unsigned radix_bits);

Timing pht(const Join& join, Variant variant);
std::uint64_t pht_bytes(const Size& size, Variant variant);

// What pht calls for Variant::tuned. It sorts batches of so many rows; 0 leaves that to it.
Timing tuned_pht(const Join& join, std::size_t batch_rows = 0);
std::uint64_t tuned_pht_bytes(const Size& size);

Timing mway(const Join& join);
std::uint64_t mway_bytes(const Size& size);

enum class Index : std::uint8_t { existing, on_the_clock };
Timing inl(const Join& join, Index index);
std::uint64_t inl_bytes(const Size& size);

enum class Partitions : std::uint8_t { cache_sized, one_a_thread };
Timing crkjoin(const Join& join, Partitions partitions);
std::uint64_t crkjoin_bytes(const Size& size, Partitions partitions);

}  // namespace sgxbench::join
