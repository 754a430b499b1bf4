// The radix join with many small tasks, so that its threads meet at the queue.
#include "join/join_case.hpp"

namespace sgxbench::mutex {
namespace {

using join::Guard;

join::JoinCase case_of(const Params& params) {
  const auto queue = params.choice<Guard>(
      "queue",
      {{"lock-free", Guard::lock_free}, {"spin-lock", Guard::spin_lock}, {"mutex", Guard::mutex}});
  return join::rho_case({.radix_bits = params.small("radix_bits", 1, 18), .queue = queue},
                        join::OutputKind::count);
}

const Registration registration("mutex/queue", join::join_benchmark<case_of>());

}  // namespace
}  // namespace sgxbench::mutex
