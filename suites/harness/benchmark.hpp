// What a suite gives the harness, and the registry in which the harness finds it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/request.hpp"
#include "harness/team.hpp"

namespace sgxbench {

// What a case will take, known before anything is allocated.
struct Needs {
  std::uint64_t memory_bytes = 0;
  // Cases with the same text share their inputs.
  std::string inputs;
  // Guesses for a plan's time left. They are never stored.
  double setup_seconds = 0;
  double seconds = 0;
  // Parameters that follow from others, such as the rows of a file.
  std::map<std::string, std::uint64_t> resolved;
  // In an enclave setting: how many enclaves share the memory, and the threads and the heap of
  // each. With 0, those follow from the case's threads and memory.
  unsigned enclaves = 1;
  unsigned enclave_threads = 0;
  std::uint64_t heap_bytes = 0;
};

// One repetition whose answer has passed its check.
struct Result {
  std::optional<std::uint64_t> answer;
  std::vector<std::pair<std::string, double>> metrics;
  std::map<std::string, std::string> proofs;
  // Those of the timed part's Timing. Without them, a run that asks for counters has none.
  Counts counts = {};
};

// The metrics `throughput` and `time`, and each phase's, with the counts.
Result timed_result(const Timing& timing, std::uint64_t rows);

// Throws WrongAnswer unless the two are equal.
void check_answer(const char* what, std::uint64_t found, std::uint64_t expected);

struct Benchmark {
  Needs (*needs)(const Params&);
  Result (*run)(const Params&);
};

const std::map<std::string, Benchmark>& benchmarks();

// A suite declares one at namespace scope for each of its benchmarks.
struct Registration {
  Registration(const char* name, Benchmark benchmark) noexcept;
};

}  // namespace sgxbench
