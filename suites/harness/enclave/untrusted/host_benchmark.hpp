// Benchmarks of an enclave that are timed outside it, such as the cost of an ECALL.
#pragma once

#include <string>

#include "harness/benchmark.hpp"
#include "harness/enclave/untrusted/enclave.hpp"

namespace sgxbench::untrusted {

using HostRun = Result (*)(const Params& params, const Enclave& loaded);

// The enclave driver then answers that benchmark's `run` itself. Its `needs` is the native one's.
struct HostRegistration {
  HostRegistration(const char* name, HostRun run) noexcept;
};

// Null for a benchmark that runs inside.
HostRun host_benchmark(const std::string& name);

}  // namespace sgxbench::untrusted
