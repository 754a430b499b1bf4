#include "calls/host/cases.hpp"

#include <unistd.h>

namespace sgxbench::calls {
namespace {

constexpr std::uint64_t warming_calls = 1000;

double real(std::uint64_t count) { return static_cast<double>(count); }

}  // namespace

OneCall::OneCall(const Params& params)
    : call(params.choice<Call>("call", {{"system", Call::system},
                                        {"queue", Call::queue},
                                        {"ecall", Call::ecall},
                                        {"ocall", Call::ocall},
                                        {"switchless-ecall", Call::switchless_ecall},
                                        {"switchless-ocall", Call::switchless_ocall}})),
      count(params.number("count", 1, pow2(32))) {
  if ((call == Call::queue || switchless()) && params.threads() < 2) {
    throw Skipped("call=" + params.text("call") + " needs threads=2: the caller and who serves it");
  }
}

Needs OneCall::needs() const {
  Needs needs;
  needs.seconds = real(count) * (call == Call::ecall || call == Call::ocall ? 5e-6 : 5e-7);
  needs.enclaves = switchless() ? 2 : 1;
  return needs;
}

Result OneCall::run(const std::function<std::uint64_t(Mailbox&, std::uint64_t)>& chain) const {
  const auto timed = [&](std::uint64_t calls) {
    std::uint64_t right = 0;
    const Served served =
        run_requesters(1, call == Call::queue ? successor : nullptr,
                       [&](unsigned, Mailbox& box) { right = chain(box, calls); });
    check_answer("the number of calls that came back right", right, calls);
    return served.seconds / real(calls);
  };
  timed(warming_calls);
  const double seconds = timed(count);
  return {count, {{"cycles", seconds * platform::ticks_per_second()}, {"time", seconds}}, {}};
}

CopyCase::CopyCase(const Params& params)
    : way(params.choice<Way>(
          "way", {{"direct", Way::direct}, {"exits", Way::exits}, {"exitless", Way::exitless}})),
      bytes(params.number("bytes", pow2(14), max_bytes) / 8 * 8),
      requesters(params.small("requesters", 1, 256)),
      copies(params.number("copies", 1, pow2(30))),
      calls_a_copy(params.small("calls", 0, 1000)) {}

Needs CopyCase::needs() const {
  Needs needs;
  needs.memory_bytes = 2 * bytes;
  needs.enclave_threads = requesters;
  needs.seconds = real(bytes) * 1.5e-9 +
                  real(copies) * (real(bytes) * 5e-11 + calls_a_copy * requesters * 2e-5);
  return needs;
}

Result CopyCase::run(const std::function<std::uint64_t(unsigned, Mailbox&)>& copy) const {
  std::atomic<std::uint64_t> returned{0};
  const Served served =
      run_requesters(requesters, way == Way::exitless ? system_call : nullptr,
                     [&](unsigned thread, Mailbox& box) { returned += copy(thread, box); });
  const std::uint64_t calls = requesters * copies * calls_a_copy;
  check_answer("the sum of the system calls' results", returned,
               calls * static_cast<std::uint64_t>(getppid()));
  check_answer("the number of calls that responders made", served.requests,
               way == Way::exitless ? calls : 0);
  Result result{std::nullopt, {{"throughput", real(bytes) * real(copies) / served.seconds}}, {}};
  if (way == Way::exitless) result.metrics.emplace_back("nudges", real(served.nudges));
  result.counts = served.counts;
  return result;
}

}  // namespace sgxbench::calls
