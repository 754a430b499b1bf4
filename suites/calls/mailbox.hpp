// The exitless queue: one slot in ordinary memory between a requester and its own responder.
#pragma once

#include <emmintrin.h>

#include <atomic>
#include <cstdint>

#include "harness/bits.hpp"

namespace sgxbench::calls {

// How long either side polls before it lets another thread have its CPU.
inline constexpr unsigned polls_before_yield = 2048;

struct Mailbox {
  alignas(cache_line_bytes) std::atomic<std::uint64_t> asked{0};
  std::atomic<std::uint64_t> argument{0};
  alignas(cache_line_bytes) std::atomic<std::uint64_t> answered{0};
  std::atomic<std::uint64_t> answer{0};

  // Only the host uses these.
  alignas(cache_line_bytes) std::atomic<std::uint32_t> nudges{0};
  std::atomic<bool> closed{false};

  // `nudge` wakes the responder and yields. From an enclave, that is an exit after all.
  template <class Nudge>
  std::uint64_t ask(std::uint64_t value, Nudge nudge) {
    const std::uint64_t turn = asked.load(std::memory_order_relaxed) + 1;
    argument.store(value, std::memory_order_relaxed);
    asked.store(turn, std::memory_order_release);
    for (unsigned polls = 1; answered.load(std::memory_order_acquire) != turn; ++polls) {
      _mm_pause();
      if (polls % polls_before_yield == 0) nudge();
    }
    return answer.load(std::memory_order_relaxed);
  }
};

}  // namespace sgxbench::calls
