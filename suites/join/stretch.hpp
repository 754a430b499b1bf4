#pragma once

#include "harness/vector.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

// Rows that lie together in memory, and where reading will go on after them.
struct Stretch {
  Rows rows;
  const Tuple* next = rows.data();

  // The bytes from the row at `at`, in a part of `length` rows, to the row to read `by` later.
  // After a part comes the same part of the next stretch.
  [[nodiscard]] std::size_t ahead(std::size_t at, std::size_t length, std::size_t by) const {
    if (at + by < length) return by * sizeof(Tuple);
    const auto address = [](const Tuple* row) { return reinterpret_cast<std::uintptr_t>(row); };
    return address(next) - address(rows.data()) + (by - length) * sizeof(Tuple);
  }
};

}  // namespace sgxbench::join
