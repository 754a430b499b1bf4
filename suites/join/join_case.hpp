// What every join benchmark does around its algorithm: inputs, output, check and metrics.
#pragma once

#include <cstdint>
#include <functional>

#include "harness/benchmark.hpp"
#include "join/algorithms.hpp"

namespace sgxbench::join {

struct JoinCase {
  std::function<Timing(const Join&)> run;
  std::function<std::uint64_t(const Size&)> bytes;
  // A guess at one thread's time for a row of input, working memory included.
  double nanoseconds_a_row;
  OutputKind output;
  // Adds the benchmark's own metrics and checks to a result whose answer is right.
  std::function<void(const Timing&, Result&)> finish = {};
};

Variant variant_of(const Params& params);
JoinCase rho_case(const RhoOptions& options, OutputKind output);

Needs join_needs(const Params& params, const JoinCase& join_case);
Result run_join(const Params& params, const JoinCase& join_case);

// A whole benchmark, from the function that reads its own parameters.
template <JoinCase (*CaseOf)(const Params&)>
constexpr Benchmark join_benchmark() noexcept {
  return {[](const Params& params) { return join_needs(params, CaseOf(params)); },
          [](const Params& params) { return run_join(params, CaseOf(params)); }};
}

}  // namespace sgxbench::join
