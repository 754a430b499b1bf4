// oltp/together, as the host runs it: each thread has a B-tree to itself, wherever that lives.
#pragma once

#include <functional>

#include "oltp/workload.hpp"

namespace sgxbench::oltp {

// Each is called with a thread's number, on that thread. `check` gives its digest.
struct Tenants {
  std::function<void(unsigned)> fill;
  std::function<void(unsigned)> run;
  std::function<std::uint64_t(unsigned)> check;
};

inline unsigned tenants_of(const Params& params) { return params.small("enclaves", 1, 64); }

Result run_together(const Params& params, const Tenants& tenants);

}  // namespace sgxbench::oltp
