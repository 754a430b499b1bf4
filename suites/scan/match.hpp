// Compares a bitmap word's worth of values with the bounds, at each instruction-set level.
#pragma once

#include <cstdint>
#include <type_traits>

#include "harness/vector.hpp"
#include "scan/range.hpp"

namespace sgxbench::scan {

// With wrapping arithmetic, low <= v <= high is the one comparison v - low <= width. Each
// match_word gives a bit for each of the next 64 values.
#ifdef __AVX512F__

inline std::uint64_t match_word(const std::uint8_t* values, std::uint8_t low, std::uint8_t width) {
  const Vector moved =
      _mm512_sub_epi8(load_vector(values), _mm512_set1_epi8(static_cast<char>(low)));
  return _mm512_cmple_epu8_mask(moved, _mm512_set1_epi8(static_cast<char>(width)));
}

inline std::uint64_t match_word(const std::uint16_t* values, std::uint16_t low,
                                std::uint16_t width) {
  const auto half = [&](const std::uint16_t* from) {
    const Vector moved =
        _mm512_sub_epi16(load_vector(from), _mm512_set1_epi16(static_cast<short>(low)));
    return mask_bits(_mm512_cmple_epu16_mask(moved, _mm512_set1_epi16(static_cast<short>(width))));
  };
  return half(values) | half(values + 32) << 32;
}

#else

template <class T>
struct LanesOf {
  using Type [[gnu::vector_size(sizeof(Vector))]] = T;
};

// Sets the lanes that are out of range. These levels compare only signed numbers, so both sides
// are moved by half of the type's range.
template <class T>
Vector misses(const T* values, T low, T width) {
  using Signed = std::make_signed_t<T>;
  constexpr T half = T{1} << (8 * sizeof(T) - 1);
  const auto moved =
      reinterpret_cast<typename LanesOf<T>::Type>(load_vector(values)) + static_cast<T>(half - low);
  return reinterpret_cast<Vector>(reinterpret_cast<typename LanesOf<Signed>::Type>(moved) >
                                  static_cast<Signed>(width ^ half));
}

#ifdef __AVX2__
inline std::uint64_t top_bits(Vector bytes) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(bytes));
}
// Packing works within each 128-bit lane, so the middle quarters come out swapped.
inline Vector narrowed(Vector first, Vector second) {
  return _mm256_permute4x64_epi64(_mm256_packs_epi16(first, second), _MM_SHUFFLE(3, 1, 2, 0));
}
#else
inline std::uint64_t top_bits(Vector bytes) {
  return static_cast<std::uint32_t>(_mm_movemask_epi8(bytes));
}
inline Vector narrowed(Vector first, Vector second) { return _mm_packs_epi16(first, second); }
#endif

template <class T>
inline std::uint64_t match_word(const T* values, T low, T width) {
  constexpr std::size_t step = sizeof(Vector);  // Values that one vector of bytes stands for.
  std::uint64_t missed = 0;
  unroll<word_values / step>([&](std::size_t part) {
    const T* const from = values + part * step;
    Vector bytes = misses(from, low, width);
    if constexpr (sizeof(T) == 2) bytes = narrowed(bytes, misses(from + step / 2, low, width));
    missed |= top_bits(bytes) << (part * step);
  });
  return ~missed;
}

#endif

}  // namespace sgxbench::scan
