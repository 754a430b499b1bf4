// The parameters, checks and metrics of calls/one and calls/copy, in and out of an enclave.
#pragma once

#include "calls/host/requesters.hpp"
#include "harness/benchmark.hpp"

namespace sgxbench::calls {

enum class Call : std::uint8_t { system, queue, ecall, ocall, switchless_ecall, switchless_ocall };

struct OneCall {
  explicit OneCall(const Params& params);

  [[nodiscard]] bool switchless() const { return call >= Call::switchless_ecall; }
  [[nodiscard]] Needs needs() const;
  // `chain(mailbox, n)` makes n calls and gives how many of them came back right.
  Result run(const std::function<std::uint64_t(Mailbox&, std::uint64_t)>& chain) const;

  Call call;
  std::uint64_t count;
};

enum class Way : std::uint8_t { direct, exits, exitless };

struct CopyCase {
  explicit CopyCase(const Params& params);

  [[nodiscard]] Needs needs() const;
  // `copy(thread, mailbox)` gives the sum of what its system calls returned.
  Result run(const std::function<std::uint64_t(unsigned, Mailbox&)>& copy) const;

  Way way;
  std::uint64_t bytes;
  unsigned requesters;
  std::uint64_t copies;
  unsigned calls_a_copy;
};

}  // namespace sgxbench::calls
