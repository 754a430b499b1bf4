#include "harness/enclave/untrusted/host_benchmark.hpp"

#include <map>

namespace sgxbench::untrusted {
namespace {

std::map<std::string, HostRun>& registry() {
  static std::map<std::string, HostRun> by_name;
  return by_name;
}

}  // namespace

HostRegistration::HostRegistration(const char* name, HostRun run) noexcept {
  registry().emplace(name, run);
}

HostRun host_benchmark(const std::string& name) {
  const auto found = registry().find(name);
  return found == registry().end() ? nullptr : found->second;
}

}  // namespace sgxbench::untrusted
