// Turns a request into its line of JSON.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "harness/benchmark.hpp"

namespace sgxbench {

using Proofs = std::map<std::string, std::string>;

// `proofs` is called after a run, for what the platform read back. Both may throw a Refusal.
std::string reply_to(const Request& request, const std::function<Proofs()>& proofs);

std::string run_reply(const Result& result);

// The first line of a driver that is in its setting.
std::string ready_reply(const Proofs& proofs);

// What `work` returns or, if it throws, the reply that says why.
std::string or_refusal(const std::function<std::string()>& work);

}  // namespace sgxbench
