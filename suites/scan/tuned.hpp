// The range scan with output that goes past the cache, for columns far larger than it.
#pragma once

#include "scan/range.hpp"

namespace sgxbench::scan {

// Whether this level, on this CPU, can use VBMI2.
bool can_compress();

// These give what RangeScan's to_bitmap and to_row_ids give. The output is aligned to a cache line.
template <class T>
std::uint64_t stream_bitmap(RangeScan<T> range, std::span<const T> values, std::uint64_t* bitmap);

// It may `compress` only if can_compress().
template <class T>
std::uint64_t stream_row_ids(RangeScan<T> range, std::span<const T> values, std::uint64_t first_id,
                             std::uint64_t* ids, bool compress);

}  // namespace sgxbench::scan
