// Data in the enclave's heap, or in the host's memory for the setting sgx-outside.
#include <sgx_lfence.h>
#include <sgx_trts.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

#include "enclave_t.h"
#include "harness/enclave/trusted/state.hpp"
#include "harness/platform.hpp"

namespace sgxbench::platform {
namespace {

std::atomic<std::uint64_t> pages_committed{0};

void* allocate_outside(std::size_t bytes) {
  std::uint64_t address = 0;
  trusted::require_ocall(ocall_map_pages(&address, bytes), address);
  void* const data = reinterpret_cast<void*>(address);
  if (address % page_bytes != 0 || sgx_is_outside_enclave(data, bytes) == 0) {
    throw Failed("the host's memory is not aligned, or not wholly outside the enclave");
  }
  sgx_lfence();
  return data;
}

}  // namespace

void* allocate_data(std::size_t bytes) {
  if (data_is_apart()) return allocate_outside(bytes);
  void* const data = memalign(page_bytes, bytes);
  if (data == nullptr) throw std::bad_alloc();
  return std::memset(data, 0, bytes);
}

void release_data(void* data, std::size_t bytes) noexcept {
  if (data_is_apart()) {
    ocall_unmap_pages(reinterpret_cast<std::uint64_t>(data), bytes);
  } else {
    std::free(data);
  }
}

bool data_is_apart() { return trusted::state.data_outside; }

std::uint64_t pages_added() { return pages_committed; }

}  // namespace sgxbench::platform

// The SDK's sbrk calls mm_commit for just the pages that EDMM adds (sdk/tlibc/gen/sbrk.c), and the
// linker routes that call through here.
extern "C" int __real_mm_commit(void* address, std::size_t bytes);

extern "C" int __wrap_mm_commit(void* address, std::size_t bytes) {
  using namespace sgxbench::platform;
  const int error = __real_mm_commit(address, bytes);
  if (error == 0) pages_committed += bytes / page_bytes;
  return error;
}
