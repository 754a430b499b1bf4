// What the hardware counted in a timed part. docs/suites/counters.md gives the events.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace sgxbench {

inline constexpr std::array counter_names{"core_cycles", "instructions", "cache_misses",
                                          "tlb_misses"};

struct Count {
  std::uint64_t value = 0;
  // Why there is no value, and what to do. Empty if there is one.
  std::string gap;
};

// By name. Empty if nothing was counted.
struct Counts : std::map<std::string, Count> {
  // A gap in either is a gap in the sum.
  Counts& operator+=(const Counts& other) {
    for (const auto& [name, count] : other) {
      Count& total = (*this)[name];
      total.value += count.value;
      if (total.gap.empty()) total.gap = count.gap;
    }
    return *this;
  }
};

}  // namespace sgxbench
