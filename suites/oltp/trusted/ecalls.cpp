// The enclave's side of oltp.edl.
#include <sgx_lfence.h>

#include <cstdlib>
#include <memory>

#include "enclave_t.h"
#include "harness/enclave/trusted/state.hpp"
#include "oltp/workload.hpp"

using namespace sgxbench;

namespace {

std::unique_ptr<oltp::Workload> workload;

oltp::Workload& filled() {
  if (!workload) throw Failed("the enclave has no B-tree");
  return *workload;
}

}  // namespace

void ecall_oltp_fill(std::uint64_t bytes, std::uint64_t operations) {
  trusted::serve_ecall([&] {
    workload.reset();
    workload = std::make_unique<oltp::Workload>(oltp::Mix::growing(bytes, operations));
  });
}

void ecall_oltp_run() {
  trusted::serve_ecall([] { filled().run(); });
}

std::uint64_t ecall_oltp_check() {
  std::uint64_t digest = 0;
  trusted::serve_ecall([&] { digest = filled().check(); });
  return digest;
}

std::uint64_t ecall_oltp_copy(const std::uint64_t* words, std::size_t size, std::size_t begin,
                              std::size_t end) {
  if (words == nullptr || end > size) return 0;
  sgx_lfence();
  std::uint64_t sum = 0;
  for (std::size_t at = begin; at < end; ++at) sum += words[at];
  return sum;
}

int ecall_oltp_heap_holds(std::size_t bytes) {
  void* const volatile memory = std::malloc(bytes);
  const bool given = memory != nullptr;
  std::free(memory);
  return given ? 1 : 0;
}
