// What the enclave was told when it started, and its way of asking the host for something.
#pragma once

#include <sgx_error.h>

#include <functional>

#include "harness/refusal.hpp"

namespace sgxbench::trusted {

struct State {
  bool data_outside = false;
  double ticks_per_second = 0;
  bool has_vbmi2 = false;
};

inline State state;

// `result` is read after the OCALL has run, so it is taken by reference.
template <class Result>
void require_ocall(sgx_status_t status, const Result& result) {
  if (status != SGX_SUCCESS || result == 0) throw Failed("the host refused the enclave a service");
}

// Does the work of a suite's ECALL. No exception may cross the boundary, so the host is told of
// one, and its Enclave::call throws it.
void serve_ecall(const std::function<void()>& work) noexcept;

}  // namespace sgxbench::trusted
