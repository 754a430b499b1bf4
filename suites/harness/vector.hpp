// The widest vector of the level being compiled, and bulk moves made of it. Only kernels may
// include this: the rest of the harness is built once, for the baseline.
#pragma once

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

#include "harness/bits.hpp"
#include "harness/unroll.hpp"

namespace sgxbench {

#if defined(__AVX512F__)
using Vector = __m512i;
inline Vector load_vector(const void* from) { return _mm512_loadu_si512(from); }
inline void stream_vector(void* to, Vector v) { _mm512_stream_si512(static_cast<Vector*>(to), v); }

// Widen every narrower mask with this. Otherwise g++ may spill it at its own width and read back
// 64 bits, the rest of them whatever was on the stack (GCC bug 117159).
template <class Mask>
inline std::uint64_t mask_bits(Mask mask) {
  return in_register(mask);
}
#elif defined(__AVX2__)
using Vector = __m256i;
inline Vector load_vector(const void* from) {
  return _mm256_loadu_si256(static_cast<const Vector*>(from));
}
inline void stream_vector(void* to, Vector v) { _mm256_stream_si256(static_cast<Vector*>(to), v); }
#else
using Vector = __m128i;
inline Vector load_vector(const void* from) {
  return _mm_loadu_si128(static_cast<const Vector*>(from));
}
inline void stream_vector(void* to, Vector v) { _mm_stream_si128(static_cast<Vector*>(to), v); }
#endif

// Copies whole cache lines past the cache. `to` is aligned to one.
template <std::size_t Bytes>
inline void stream_bytes(void* to, const void* from) {
  static_assert(Bytes % cache_line_bytes == 0);
  unroll<Bytes / sizeof(Vector)>([&](std::size_t i) {
    stream_vector(static_cast<char*>(to) + i * sizeof(Vector),
                  load_vector(static_cast<const char*>(from) + i * sizeof(Vector)));
  });
}

// Without the instruction, the builtin is a call into the compiler's runtime library.
inline std::uint64_t ones(std::uint64_t word) {
#ifdef __POPCNT__
  return static_cast<std::uint64_t>(__builtin_popcountll(word));
#else
  word -= (word >> 1) & 0x5555555555555555;
  word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333);
  return (((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101) >> 56;
#endif
}

// Streaming stores are not ordered with others until this.
inline void finish_streaming() { _mm_sfence(); }

// The hardware's prefetchers stop at every 4 KiB page, and this does not. The address need not
// be valid. g++ would drop a lambda that holds nothing but __builtin_prefetch, as having no effect.
template <std::size_t Bytes>
inline void prefetch_bytes(const void* from, std::size_t ahead_bytes) {
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(from) + ahead_bytes;
  unroll<ceil_div(Bytes, cache_line_bytes)>([&](std::size_t line) {
    asm volatile("prefetcht0 %a0" : : "p"(first + line * cache_line_bytes));
  });
}

}  // namespace sgxbench
