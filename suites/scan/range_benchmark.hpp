// scan/range, which the numa suite also runs.
#pragma once

#include "harness/benchmark.hpp"

namespace sgxbench::scan {

Needs range_needs(const Params& params);
Result run_range(const Params& params);

}  // namespace sgxbench::scan
