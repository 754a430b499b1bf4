#include "harness/linux/cpu.hpp"

#include <cpuid.h>
#include <sys/prctl.h>

#include <chrono>
#include <ctime>
#include <thread>

#include "harness/platform.hpp"
#include "harness/refusal.hpp"

namespace sgxbench::os {
namespace {

struct Instant {
  double seconds = 0;
  std::uint64_t ticks = 0;
};

// The tightest of several tries, since an interrupt between the two clocks would skew the rate.
Instant read_both_clocks() {
  Instant best;
  std::uint64_t tightest = UINT64_MAX;
  for (int attempt = 0; attempt < 16; ++attempt) {
    timespec now{};
    const std::uint64_t before = platform::ticks();
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    const std::uint64_t width = platform::ticks() - before;
    if (width >= tightest) continue;
    tightest = width;
    best = {static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9,
            before + width / 2};
  }
  return best;
}

bool has_rdtscp() {
  unsigned unused = 0;
  unsigned edx = 0;
  return __get_cpuid(0x80000001, &unused, &unused, &unused, &edx) != 0 && (edx >> 27 & 1U) != 0;
}

double time_the_tsc() {
  if (!has_rdtscp()) {
    throw Skipped(
        "this CPU has no RDTSCP to read the clock: give a virtual machine the host's CPU type");
  }
  const Instant start = read_both_clocks();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const Instant end = read_both_clocks();
  return static_cast<double>(end.ticks - start.ticks) / (end.seconds - start.seconds);
}

}  // namespace

// The features that CMakeLists.txt enables for each level. The builtin checks the OS's support too.
std::vector<std::string> runnable_levels() {
  std::vector<std::string> levels{"baseline"};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") ||
      !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("popcnt")) {
    return levels;
  }
  levels.emplace_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    levels.emplace_back("avx512");
  }
  return levels;
}

bool has_vbmi2() { return __builtin_cpu_supports("avx512vbmi2") != 0; }

std::map<std::string, std::uint32_t> sgx_cpuid() {
  std::map<std::string, std::uint32_t> registers;
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  const auto read = [&](unsigned leaf, const std::string& leaf_name, unsigned subleaf) {
    if (__get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx) == 0) return false;
    const std::string at = leaf_name + "." + std::to_string(subleaf);
    registers.insert(
        {{at + ".eax", eax}, {at + ".ebx", ebx}, {at + ".ecx", ecx}, {at + ".edx", edx}});
    return true;
  };
  constexpr unsigned has_sgx = 1U << 2;
  if (!read(7, "7", 0) || (ebx & has_sgx) == 0) return registers;
  // Subleaves from 2 are EPC sections, up to the first of type 0.
  for (unsigned subleaf = 0; subleaf < 64 && read(0x12, "12", subleaf); ++subleaf) {
    if (subleaf >= 2 && (eax & 0xFU) == 0) break;
  }
  return registers;
}

double tsc_hz() {
  static const double rate = time_the_tsc();
  return rate;
}

void set_ssbd(bool on) {
  // A refusal needs no handling of its own: the state that is read back decides.
  prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, on ? PR_SPEC_DISABLE : PR_SPEC_ENABLE, 0, 0);
  const int state = prctl(PR_GET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, 0, 0, 0);
  if (state < 0) {
    throw Skipped("the kernel does not say whether speculative store bypass is disabled");
  }
  const bool is_on =
      (static_cast<unsigned>(state) & (PR_SPEC_DISABLE | PR_SPEC_FORCE_DISABLE)) != 0;
  if (is_on == on) return;
  if (is_on) {
    throw Skipped(
        "speculative store bypass is forced off for this process, so there is no plain setting: "
        "boot with spec_store_bypass_disable=prctl, or run outside the seccomp sandbox");
  }
  throw Skipped(
      state == PR_SPEC_NOT_AFFECTED
          ? "the kernel reports that this CPU has no speculative store bypass to disable"
          : "the kernel does not let a process disable speculative store bypass: it needs "
            "microcode with SSBD, and spec_store_bypass_disable=prctl");
}

}  // namespace sgxbench::os
