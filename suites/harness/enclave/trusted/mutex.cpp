// The SDK's own mutex, and a count of the times that it leaves the enclave.
#include <sgx_error.h>
#include <sgx_thread.h>

#include <atomic>

#include "harness/bits.hpp"
#include "harness/platform.hpp"

namespace sgxbench::platform {
namespace {

alignas(cache_line_bytes) std::atomic<std::uint64_t> exits{0};

}  // namespace

struct Mutex::State {
  sgx_thread_mutex_t mutex;
};

Mutex::Mutex() : state_(new State) { sgx_thread_mutex_init(&state_->mutex, nullptr); }

Mutex::~Mutex() {
  sgx_thread_mutex_destroy(&state_->mutex);
  delete state_;
}

void Mutex::lock() { sgx_thread_mutex_lock(&state_->mutex); }
void Mutex::unlock() { sgx_thread_mutex_unlock(&state_->mutex); }

std::optional<std::uint64_t> mutex_exits() { return exits.load(); }

}  // namespace sgxbench::platform

// The mutex makes one OCALL to sleep and one to wake a sleeper (sdk/tlibthread/sethread_mutex.cpp).
// The linker routes both through here.
extern "C" {

sgx_status_t __real_sgx_thread_wait_untrusted_event_ocall(int* result, const void* self);
sgx_status_t __real_sgx_thread_set_untrusted_event_ocall(int* result, const void* waiter);

sgx_status_t __wrap_sgx_thread_wait_untrusted_event_ocall(int* result, const void* self) {
  sgxbench::platform::exits.fetch_add(1, std::memory_order_relaxed);
  return __real_sgx_thread_wait_untrusted_event_ocall(result, self);
}

sgx_status_t __wrap_sgx_thread_set_untrusted_event_ocall(int* result, const void* waiter) {
  sgxbench::platform::exits.fetch_add(1, std::memory_order_relaxed);
  return __real_sgx_thread_set_untrusted_event_ocall(result, waiter);
}
}
