// Widens blocks of 16-bit offsets to row ids, and streams them out in whole cache lines.
#pragma once

#include <algorithm>
#include <array>

#include "scan/offsets.hpp"

namespace sgxbench::scan {

class IdWriter {
 public:
  static constexpr std::size_t line_ids = cache_line_bytes / sizeof(std::uint64_t);
  // Holds the ids that do not yet fill a line. It is apart so that the writer fits in registers.
  using Spare = std::array<std::uint64_t, 2 * line_ids>;

  IdWriter(std::uint64_t* ids, Spare& spare) : to_(ids), spare_(spare.data()) {}

  [[nodiscard]] std::size_t lines_left() const { return lines_; }

  // No lines may be left. The offsets, and `line_ids` more, must stay until none are left again.
  void start(const Offset* offsets, std::size_t count, std::uint64_t first_id) {
    first_id_ = first_id;
    hold(offsets, spare_ + held_);
    const std::size_t total = held_ + count;
    if (total >= line_ids) {
      stream_bytes<cache_line_bytes>(to_, spare_);
      to_ += line_ids;
      from_ = offsets + (line_ids - held_);
      lines_ = total / line_ids - 1;
      hold(from_ + lines_ * line_ids, spare_);
    }
    held_ = total % line_ids;
  }

  void write(std::size_t most_lines) {
    const std::size_t lines = std::min(most_lines, lines_);
    lines_ -= lines;
    for (std::size_t line = 0; line < lines; ++line, from_ += line_ids, to_ += line_ids) {
      unroll<line_ids / lanes>(
          [&](std::size_t i) { stream_vector(to_ + i * lanes, widened(from_ + i * lanes)); });
    }
  }

  // Returns the end of the ids.
  std::uint64_t* finish() {
    write(lines_);
    finish_streaming();
    for (std::size_t i = 0; i < held_; ++i) to_[i] = spare_[i];
    return to_ + held_;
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

  void hold(const Offset* from, std::uint64_t* to) const {
    for (std::size_t i = 0; i < line_ids; ++i) to[i] = first_id_ + from[i];
  }

  std::uint64_t* to_;
  std::uint64_t* spare_;
  const Offset* from_ = nullptr;
  std::size_t lines_ = 0;
  std::size_t held_ = 0;
  std::uint64_t first_id_ = 0;
};

}  // namespace sgxbench::scan
