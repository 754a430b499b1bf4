// Runs requesters on pinned threads, each perhaps with a responder, and times them.
#pragma once

#include <functional>

#include "calls/mailbox.hpp"
#include "harness/counts.hpp"

namespace sgxbench::calls {

// What a responder does for each request.
using Service = std::uint64_t (*)(std::uint64_t argument);

// getppid, which the kernel answers at once. The argument is unused.
std::uint64_t system_call(std::uint64_t argument);
inline std::uint64_t successor(std::uint64_t argument) { return argument + 1; }

void nudge(Mailbox& mailbox);

struct Served {
  // From the first requester's start to the last one's end.
  double seconds = 0;
  std::uint64_t requests = 0;
  std::uint64_t nudges = 0;
  // Of requesters and responders together.
  Counts counts;
};

// With no `service` there are no responders. Threads beyond the CPUs share them, so none spins
// for long.
Served run_requesters(unsigned count, Service service,
                      const std::function<void(unsigned thread, Mailbox& mailbox)>& requester);

}  // namespace sgxbench::calls
