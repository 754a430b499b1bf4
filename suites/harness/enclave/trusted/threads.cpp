// An enclave cannot start a thread. It asks the host for some, and they enter by ECALL.
#include <sgx_lfence.h>

#include <vector>

#include "enclave_t.h"
#include "harness/enclave/trusted/state.hpp"
#include "harness/platform.hpp"
#include "harness/spin_lock.hpp"

namespace sgxbench::platform {
namespace {

// The host may send a thread twice, late, or not at all. None of that may reach a kernel.
class Door {
 public:
  void open(unsigned threads, ThreadBody body, void* context) {
    std::vector<bool> awaited(threads, true);
    lock_.lock();
    awaited_.swap(awaited);
    body_ = body;
    context_ = context;
    done_ = 0;
    lock_.unlock();
  }

  bool admit(unsigned thread) {
    lock_.lock();
    bool awaited = thread < awaited_.size();
    sgx_lfence();
    awaited = awaited && awaited_[thread];
    if (awaited) {
      awaited_[thread] = false;
      ++inside_;
    }
    lock_.unlock();
    if (!awaited) return false;
    body_(context_, thread);
    ++done_;
    --inside_;
    return true;
  }

  // Returns how many threads ran, once the last has left the body.
  unsigned close() {
    lock_.lock();
    awaited_.clear();
    lock_.unlock();
    while (inside_ != 0) _mm_pause();
    return done_;
  }

 private:
  SpinLock lock_;
  std::vector<bool> awaited_;
  ThreadBody body_ = nullptr;
  void* context_ = nullptr;
  std::atomic<unsigned> inside_{0};
  std::atomic<unsigned> done_{0};
};

Door door;

}  // namespace

void run_threads(unsigned threads, ThreadBody body, void* context) {
  door.open(threads, body, context);
  int started = 0;
  const sgx_status_t status = ocall_run_threads(&started, threads);
  const bool all_ran = door.close() == threads;
  trusted::require_ocall(status, all_ran ? started : 0);
}

}  // namespace sgxbench::platform

int ecall_worker(unsigned thread) { return sgxbench::platform::door.admit(thread) ? 1 : 0; }
