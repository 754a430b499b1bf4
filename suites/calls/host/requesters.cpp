#include "calls/host/requesters.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <exception>
#include <latch>
#include <vector>

#include "harness/counting.hpp"
#include "harness/linux/threads.hpp"
#include "harness/platform.hpp"

namespace sgxbench::calls {
namespace {

constexpr unsigned polls_before_sleep = 64 * polls_before_yield;

// Gives the number of requests that it served.
std::uint64_t respond(Mailbox& mailbox, Service service) {
  std::uint64_t served = 0;
  std::uint32_t nudges = 0;
  for (unsigned polls = 1;; ++polls) {
    if (mailbox.asked.load(std::memory_order_acquire) != served) {
      const std::uint64_t answer = service(mailbox.argument.load(std::memory_order_relaxed));
      mailbox.answer.store(answer, std::memory_order_relaxed);
      mailbox.answered.store(++served, std::memory_order_release);
      polls = 0;
    } else if (polls % polls_before_yield != 0) {
      _mm_pause();
    } else {
      // It sleeps only if no nudge has come since before its last polls.
      if (polls % polls_before_sleep == 0) mailbox.nudges.wait(nudges);
      nudges = mailbox.nudges;
      if (mailbox.closed) return served;
      sched_yield();
    }
  }
}

struct Pair {
  Mailbox mailbox;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t served = 0;
  std::exception_ptr error;
};

}  // namespace

std::uint64_t system_call(std::uint64_t /*argument*/) {
  return static_cast<std::uint64_t>(syscall(SYS_getppid));
}

void nudge(Mailbox& mailbox) {
  ++mailbox.nudges;
  mailbox.nudges.notify_one();
  sched_yield();
}

Served run_requesters(unsigned count, Service service,
                      const std::function<void(unsigned, Mailbox&)>& requester) {
  std::vector<Pair> pairs(count);
  const unsigned threads = service == nullptr ? count : 2 * count;
  const auto work = [&](unsigned thread) {
    Pair& pair = pairs[thread % count];
    if (thread >= count) {
      pair.served = respond(pair.mailbox, service);
      return;
    }
    try {
      pair.start = platform::ticks();
      requester(thread, pair.mailbox);
      pair.end = platform::ticks();
    } catch (...) {
      pair.error = std::current_exception();
    }
    pair.mailbox.closed = true;
    nudge(pair.mailbox);
  };
  std::vector<Counts> counts(threads);
  std::latch ready(threads);
  std::latch done(threads);
  os::run_pinned(threads, [&](unsigned thread) {
    // A thread that waits at a latch soon sleeps, which adds nothing to its counts.
    const ThreadCounters counters;
    counters.start();
    ready.arrive_and_wait();
    work(thread);
    if (counting()) done.arrive_and_wait();
    counts[thread] = counters.stop();
  });
  Served all;
  for (const Counts& each : counts) all.counts += each;
  std::uint64_t start = UINT64_MAX;
  std::uint64_t end = 0;
  for (const Pair& pair : pairs) {
    if (pair.error) std::rethrow_exception(pair.error);
    start = std::min(start, pair.start);
    end = std::max(end, pair.end);
    all.requests += pair.served;
    all.nudges += pair.mailbox.nudges - 1;
  }
  all.seconds = static_cast<double>(end - start) / platform::ticks_per_second();
  return all;
}

}  // namespace sgxbench::calls
