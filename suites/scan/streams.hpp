// The orders in which the scan and its ceiling walk through memory.
#pragma once

#include <cstddef>

#include "harness/platform.hpp"
#include "harness/vector.hpp"

namespace sgxbench::scan {

// One core reads faster from several places at once, since its prefetchers follow each of them.
inline constexpr std::size_t fastest_streams = 8;

inline constexpr std::size_t ahead_bytes = 512;

// The units in each stream, of `count` in all. Streams start at different offsets within a page,
// so that they use different cache sets.
template <std::size_t Streams, std::size_t UnitBytes>
constexpr std::size_t stream_length(std::size_t count) {
  constexpr std::size_t page = platform::page_bytes / UnitBytes;
  const std::size_t pages = count / Streams / page;
  return pages == 0 ? 0 : pages * page - page / Streams;
}

// Calls visit(i) for each of the `count` units of UnitBytes at `data`, from `Streams` places in
// turn. With one stream that is in order.
template <std::size_t Streams, std::size_t UnitBytes, class Visit>
[[gnu::always_inline]] inline void each_unit(const void* data, std::size_t count, Visit visit) {
  const auto fetch_and_visit = [&](std::size_t i) {
    prefetch_bytes<UnitBytes>(data, i * UnitBytes + ahead_bytes);
    visit(i);
  };
  const std::size_t length = stream_length<Streams, UnitBytes>(count);
  for (std::size_t i = 0; i < length; ++i) {
    unroll<Streams>([&](std::size_t stream) { fetch_and_visit(stream * length + i); });
  }
  for (std::size_t i = Streams * length; i < count; ++i) fetch_and_visit(i);
}

}  // namespace sgxbench::scan
