// The radix join with many small tasks, so that its threads meet at the queue.
#include "join/join_case.hpp"

namespace sgxbench::mutex {
namespace {

using join::Guard;

join::JoinCase case_of(const Params& params) {
  const auto queue = params.choice<Guard>(
      "queue",
      {{"lock-free", Guard::lock_free}, {"spin-lock", Guard::spin_lock}, {"mutex", Guard::mutex}});
  join::JoinCase join_case = join::rho_case(
      {.radix_bits = params.small("radix_bits", 1, 18), .queue = queue}, join::OutputKind::count);
  // Only the task queue has a mutex, and only the timed join uses the queue.
  if (const auto before = platform::mutex_exits()) {
    join_case.finish = [before](const Timing&, Result& result) {
      result.metrics.emplace_back("enclave_exits", platform::mutex_exits().value_or(0) - *before);
    };
  }
  return join_case;
}

const Registration registration("mutex/queue", join::join_benchmark<case_of>());

}  // namespace
}  // namespace sgxbench::mutex
