// Sorting by key for MWAY. std::sort would be different code in an enclave's C++ library.
#pragma once

#include <cstddef>
#include <span>

#include "join/tuple.hpp"

namespace sgxbench::join {

// Rows of one sorted run: it and its spare fit the L2 cache together.
inline constexpr std::size_t run_rows = 16384;

// Sorts each run of `rows` in place. `spare` has room for one run.
void sort_runs(std::span<Tuple> rows, Tuple* spare);

// A place in a tournament between runs.
struct Contender {
  std::uint64_t standing;  // The next key of a run, above the run's number.
  std::size_t next;        // The position of that key.
};

// The contenders that merge_runs needs for so many rows.
std::size_t contenders_for(std::size_t rows);

// Merges all the sorted runs of `rows` at once, so that each row leaves the cache once.
void merge_runs(Rows rows, Tuple* out, Contender* tournament);

}  // namespace sgxbench::join
