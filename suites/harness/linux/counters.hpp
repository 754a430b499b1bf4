// The calling thread's hardware counters, in user space, by perf_event_open(2).
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "harness/counts.hpp"

namespace sgxbench::os {

// As in harness/platform.hpp.
void open_counters() noexcept;
void start_counters() noexcept;
Counts stop_counters();
void close_counters() noexcept;

// Why the counters cannot be trusted where `spin` goes round a loop, or nothing if they can.
// That reason is `if_unseen` if they run and miss its instructions.
std::string why_unseen(const std::function<void(std::uint64_t rounds)>& spin,
                       const std::string& if_unseen);

}  // namespace sgxbench::os
