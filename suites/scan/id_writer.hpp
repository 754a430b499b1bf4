// Widens blocks of 16-bit offsets to row ids, and streams them out in whole cache lines.
#pragma once

#include <algorithm>
#include <utility>

#include "scan/offsets.hpp"

namespace sgxbench::scan {

inline constexpr std::size_t line_ids = cache_line_bytes / sizeof(std::uint64_t);

// A block's whole lines, which are yet to be written.
class IdLines {
 public:
  IdLines() = default;
  IdLines(const Offset* from, std::size_t lines, std::uint64_t first_id, std::uint64_t* to)
      : from_(from), end_(from + lines * line_ids), first_id_(first_id), to_(to) {}

  [[nodiscard]] std::size_t left() const {
    return static_cast<std::size_t>(end_ - from_) / line_ids;
  }

  [[gnu::always_inline]] void write(std::size_t most_lines) {
    const auto address = [](const Offset* at) { return reinterpret_cast<std::uintptr_t>(at); };
    const std::uintptr_t stop =
        std::min(address(from_) + most_lines * line_ids * sizeof(Offset), address(end_));
    for (; address(from_) != stop; from_ += line_ids, to_ = in_register(to_ + line_ids)) {
      unroll<line_ids / lanes>(
          [&](std::size_t i) { stream_vector(to_ + i * lanes, widened(from_ + i * lanes)); });
    }
  }

 private:
  static constexpr std::size_t lanes = sizeof(Vector) / sizeof(std::uint64_t);
  using Ids [[gnu::vector_size(sizeof(Vector))]] = std::uint64_t;

  [[nodiscard]] Vector widened(const Offset* from) const {
#if defined(__AVX512F__)
    const Vector wide =
        _mm512_maskz_cvtepu16_epi64(0xff, _mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
#elif defined(__AVX2__)
    const Vector wide = _mm256_cvtepu16_epi64(_mm_loadu_si64(from));
#else
    const Vector zero = _mm_setzero_si128();
    const Vector wide = _mm_unpacklo_epi32(_mm_unpacklo_epi16(_mm_loadu_si32(from), zero), zero);
#endif
    return reinterpret_cast<Vector>(reinterpret_cast<Ids>(wide) + first_id_);
  }

  const Offset* from_ = nullptr;
  const Offset* end_ = nullptr;
  std::uint64_t first_id_ = 0;
  std::uint64_t* to_ = nullptr;
};

// Writes the lines that blocks share.
class IdWriter {
 public:
  explicit IdWriter(std::uint64_t* ids) : to_(ids) {}

  // Takes the next block, whose offsets must be followed by `line_ids` more that can be read. The
  // caller writes the lines that it returns.
  IdLines take(const Offset* offsets, std::size_t count, std::uint64_t first_id) {
    const auto hold = [&](const Offset* from, std::size_t at) {
      for (std::size_t i = 0; i < line_ids; ++i) spare_[at + i] = first_id + from[i];
    };
    hold(offsets, held_);
    const Offset* const from = offsets + (line_ids - held_);
    const std::size_t lines = (held_ + count) / line_ids;
    held_ = (held_ + count) % line_ids;
    if (lines == 0) return {};
    stream_bytes<cache_line_bytes>(to_, spare_);
    hold(from + (lines - 1) * line_ids, 0);
    return {from, lines - 1, first_id, std::exchange(to_, to_ + lines * line_ids) + line_ids};
  }

  // Returns the end of the ids.
  std::uint64_t* finish() {
    finish_streaming();
    for (std::size_t i = 0; i < held_; ++i) to_[i] = spare_[i];
    return to_ + held_;
  }

 private:
  std::uint64_t* to_;
  std::size_t held_ = 0;
  std::uint64_t spare_[2 * line_ids];  // The ids that do not yet fill a line.
};

}  // namespace sgxbench::scan
