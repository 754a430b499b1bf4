// SIMD predicates. Each gives a bit for each of the next 64 rows.
#pragma once

#include <cstdint>

#include "harness/vector.hpp"
#include "tpch/tables.hpp"

namespace sgxbench::tpch {

using Word = std::uint64_t;

namespace lanes {

#if defined(__AVX512F__)
inline Word signs(Vector v, Code /*type*/) { return _mm512_movepi8_mask(v); }
inline Word signs(Vector v, Date /*type*/) { return mask_bits(_mm512_movepi64_mask(v)); }
#elif defined(__AVX2__)
inline Word signs(Vector v, Code /*type*/) {
  return static_cast<unsigned>(_mm256_movemask_epi8(v));
}
inline Word signs(Vector v, Date /*type*/) {
  return static_cast<unsigned>(_mm256_movemask_pd(_mm256_castsi256_pd(v)));
}
#else
inline Word signs(Vector v, Code /*type*/) { return static_cast<unsigned>(_mm_movemask_epi8(v)); }
inline Word signs(Vector v, Date /*type*/) {
  return static_cast<unsigned>(_mm_movemask_pd(_mm_castsi128_pd(v)));
}
#endif

template <class T>
struct Of {
  using Type [[gnu::vector_size(sizeof(Vector))]] = T;
};

template <class T>
auto load(const T* values) {
  return reinterpret_cast<typename Of<T>::Type>(load_vector(values));
}

// Codes and dates are too small for a difference to overflow, so its sign compares them. The
// baseline has no other way to compare 64-bit lanes.
template <class T, class Difference>
Word negative(Difference difference) {
  constexpr std::size_t step = sizeof(Vector) / sizeof(T);
  Word word = 0;
  unroll<word_rows / step>([&](std::size_t part) {
    word |= signs(reinterpret_cast<Vector>(difference(part * step)), T{}) << (part * step);
  });
  return word;
}

}  // namespace lanes

template <class T>
Word less(const T* values, T limit) {
  return lanes::negative<T>([&](std::size_t at) { return lanes::load(values + at) - limit; });
}

template <class T>
Word less(const T* left, const T* right) {
  return lanes::negative<T>(
      [&](std::size_t at) { return lanes::load(left + at) - lanes::load(right + at); });
}

// Both ends are included.
template <class T>
Word between(const T* values, T low, T high) {
  return ~lanes::negative<T>([&](std::size_t at) {
    const auto loaded = lanes::load(values + at);
    return (loaded - low) | (high - loaded);
  });
}

template <class... Codes>
Word among(const Code* values, Codes... codes) {
  return lanes::negative<Code>([&](std::size_t at) {
    const auto loaded = lanes::load(values + at);
    return ((loaded == codes) | ...);
  });
}

}  // namespace sgxbench::tpch
