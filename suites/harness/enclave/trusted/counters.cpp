// An enclave cannot reach the counters, so each thread has the host work its own.
#include <algorithm>

#include "enclave_t.h"
#include "harness/enclave/trusted/state.hpp"
#include "harness/platform.hpp"

namespace sgxbench::platform {

// If one of these three fails, stop_counters finds no count, and says so.
void open_counters() noexcept { ocall_open_counters(); }
void start_counters() noexcept { ocall_start_counters(); }
void close_counters() noexcept { ocall_close_counters(); }

Counts stop_counters() {
  std::array<counter_reading, counter_names.size()> given;
  int stopped = 0;
  trusted::require_ocall(ocall_stop_counters(&stopped, given.data(), given.size()), stopped);
  Counts counts;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto& [value, gap] = given[i];
    counts[counter_names[i]] = {value, {gap, std::find(gap, std::end(gap), '\0')}};
  }
  return counts;
}

}  // namespace sgxbench::platform

void ecall_spin(std::uint64_t rounds) {
  for (; rounds != 0; --rounds) asm volatile("");
}
