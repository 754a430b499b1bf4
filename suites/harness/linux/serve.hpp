// The driver's side of docs/driver.md: a first line, then one reply for each request.
#pragma once

#include <functional>
#include <string>

#include "harness/reply.hpp"
#include "harness/request.hpp"

namespace sgxbench::os {

struct Service {
  // Puts the process into its setting. May throw a Refusal.
  std::function<Proofs()> start;
  // The reply to one line. May throw a Refusal.
  std::function<std::string(const std::string& line)> reply;
};

// Returns the process's exit status.
int serve(const std::string& level, const Service& service);

// Pins the threads and places the memory for a run. Returns whether the placement changed.
bool prepare_host(const Params& params);

}  // namespace sgxbench::os
