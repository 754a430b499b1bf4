// Ordinary memory, with the page size and NUMA node that a case asks for, both read back.
#pragma once

#include <cstddef>
#include <optional>

#include "harness/reply.hpp"
#include "harness/request.hpp"

namespace sgxbench::os {

struct Placement {
  bool huge_pages = false;
  std::optional<unsigned> node;

  bool operator==(const Placement&) const = default;
};

// From the parameters `pages` and `memory_node`, which a benchmark need not have.
Placement placement_of(const Params& params);

// Governs all memory that is touched from now on. Returns whether that is a change.
bool use_placement(const Placement& placement);

// Zeroed and resident. Throws Skipped if the kernel gave other pages than were asked for.
void* map_pages(std::size_t bytes);
void unmap_pages(void* pages, std::size_t bytes) noexcept;

// What map_pages has confirmed, and the nodes that the threads are on.
Proofs placement_proofs();

}  // namespace sgxbench::os
