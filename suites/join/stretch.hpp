#pragma once

#include "harness/vector.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

// Rows that lie together in memory, and where reading will go on after them.
struct Stretch {
  Rows rows;
  const Tuple* next = rows.data();

  // Call it for each batch in turn.
  template <std::size_t Batch>
  void prefetch_beyond(std::size_t at) const {
    constexpr std::size_t ahead = 384;
    const bool within = at + ahead < rows.size();
    prefetch_bytes<Batch * sizeof(Tuple)>(
        within ? rows.data() : next, (at + ahead - (within ? 0 : rows.size())) * sizeof(Tuple));
  }
};

}  // namespace sgxbench::join
