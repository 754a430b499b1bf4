#include "harness/benchmark.hpp"

namespace sgxbench {
namespace {

std::map<std::string, Benchmark>& registry() {
  static std::map<std::string, Benchmark> by_name;
  return by_name;
}

}  // namespace

const std::map<std::string, Benchmark>& benchmarks() { return registry(); }

Registration::Registration(const char* name, Benchmark benchmark) noexcept {
  registry().emplace(name, benchmark);
}

Result timed_result(const Timing& timing, std::uint64_t rows) {
  Result result;
  result.metrics = {{"throughput", static_cast<double>(rows) / timing.seconds},
                    {"time", timing.seconds}};
  for (const auto& phase : timing.phase_seconds) result.metrics.push_back(phase);
  result.counts = timing.counts;
  return result;
}

void check_answer(const char* what, std::uint64_t found, std::uint64_t expected) {
  if (found == expected) return;
  throw WrongAnswer(std::string(what) + " is " + std::to_string(found) +
                    ", but an independent method gives " + std::to_string(expected));
}

}  // namespace sgxbench
