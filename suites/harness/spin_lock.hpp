#pragma once

#include <emmintrin.h>

#include <atomic>

namespace sgxbench {

// One byte, and unlocked when zeroed, so that it can live in a Buffer.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) {
      while (held_.load(std::memory_order_relaxed)) _mm_pause();
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace sgxbench
