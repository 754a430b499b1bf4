// Benchmarks that take a known number of page faults in each part of a run.
#include <sys/mman.h>

#include "harness/benchmark.hpp"
#include "harness/linux/counters.hpp"

namespace sgxbench {
namespace {

void fault(std::size_t pages) {
  const std::size_t bytes = pages * platform::page_bytes;
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  for (std::size_t at = 0; at < bytes; at += platform::page_bytes) {
    static_cast<volatile char*>(memory)[at] = 1;
  }
  munmap(memory, bytes);
}

// On the clock the threads take 100, 200, 400 and so on.
Result run_parts(const Params& params) {
  const auto off_the_clock = [&] {
    fault(1000);
    run_team(params.threads(), [](Worker&) { fault(1000); });
  };
  off_the_clock();
  const Timing timing = run_team(params.threads(), [&](Worker& worker) {
    if (params.has("fails")) throw WrongAnswer("as it was asked to");
    fault(100U << worker.id());
  });
  off_the_clock();
  return timed_result(timing, 1);
}

Result run_probe(const Params& /*params*/) {
  const auto spin = [](std::uint64_t rounds) {
    fault(1);
    for (; rounds != 0; --rounds) asm volatile("");
  };
  return {std::nullopt, {}, {{"why", os::why_unseen(spin, "unseen")}}};
}

const Registration parts("test/parts", {nullptr, run_parts});
const Registration probe("test/probe", {nullptr, run_probe});

}  // namespace
}  // namespace sgxbench
