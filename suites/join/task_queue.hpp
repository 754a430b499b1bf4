#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include "harness/bits.hpp"
#include "harness/platform.hpp"
#include "harness/spin_lock.hpp"

namespace sgxbench::join {

enum class Guard : std::uint8_t { lock_free, spin_lock, mutex };

// A queue that all threads fill and then, after a sync, all threads drain. The three guards
// protect the same few instructions, so that only the way of waiting differs.
template <class Task>
class TaskQueue {
 public:
  explicit TaskQueue(std::size_t capacity, Guard guard = Guard::lock_free)
      : guard_(guard), tasks_(capacity) {}

  void push(const Task& task) { tasks_[claim(pushed_)] = task; }

  std::optional<Task> pop() {
    const std::size_t index = claim(popped_);
    if (index >= pushed_.load(std::memory_order_relaxed)) return std::nullopt;
    return tasks_[index];
  }

 private:
  std::size_t claim(std::atomic<std::size_t>& counter) {
    switch (guard_) {
      case Guard::spin_lock:
        return claim_under(spin_lock_, counter);
      case Guard::mutex:
        return claim_under(mutex_, counter);
      default:
        return counter.fetch_add(1, std::memory_order_relaxed);
    }
  }

  template <class Lock>
  static std::size_t claim_under(Lock& lock, std::atomic<std::size_t>& counter) {
    lock.lock();
    const std::size_t index = counter.load(std::memory_order_relaxed);
    counter.store(index + 1, std::memory_order_relaxed);
    lock.unlock();
    return index;
  }

  Guard guard_;
  std::vector<Task> tasks_;
  platform::Mutex mutex_;
  alignas(cache_line_bytes) SpinLock spin_lock_;
  std::atomic<std::size_t> pushed_{0};
  std::atomic<std::size_t> popped_{0};
};

}  // namespace sgxbench::join
