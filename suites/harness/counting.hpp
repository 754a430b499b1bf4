// Hardware counters around a timed part, in a run that asks for them.
#pragma once

#include <functional>

#include "harness/benchmark.hpp"

namespace sgxbench {

// Whether the request has the field counters=yes.
bool asks_for_counters(const Params& params);

// Calls `run`. If `params` ask for counters, its result's counts become metrics and a proof.
Result run_counting(const Params& params, const std::function<Result()>& run);

// Whether the run in progress asks for counters.
bool counting();

// The calling thread's counters, which do nothing in a run that does not ask for them.
// Opening them is slow, so threads should meet between that and `start`.
class ThreadCounters {
 public:
  ThreadCounters();
  ~ThreadCounters();
  ThreadCounters(const ThreadCounters&) = delete;
  ThreadCounters& operator=(const ThreadCounters&) = delete;

  void start() const;
  [[nodiscard]] Counts stop() const;

 private:
  bool open_;
};

}  // namespace sgxbench
