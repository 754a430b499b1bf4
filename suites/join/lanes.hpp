// Rows in the vectors of the level being compiled: 2, 4 or 8 at a time. Nothing here gathers.
#pragma once

#include <cstdint>

#include "harness/vector.hpp"
#include "join/output.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

// A vector of rows seen as keys and payloads in turn, or as whole rows.
using Halves = std::uint32_t __attribute__((vector_size(sizeof(Vector))));
using Wholes = std::uint64_t __attribute__((vector_size(sizeof(Vector))));
inline constexpr std::size_t vector_rows = sizeof(Vector) / sizeof(Tuple);

inline Wholes load_rows(const Tuple* rows) { return reinterpret_cast<Wholes>(load_vector(rows)); }
inline Halves halves(Wholes rows) { return reinterpret_cast<Halves>(rows); }
inline std::uint64_t whole(const Tuple& row) { return __builtin_bit_cast(std::uint64_t, row); }
inline Wholes repeated(const Tuple& row) { return Wholes{} + whole(row); }

// As in_register: its load cannot move behind a later store.
inline Wholes in_vector_register(Wholes rows) {
  asm volatile("" : "+x"(rows));
  return rows;
}

// The keys of two vectors of rows, in order.
inline Halves load_keys(const Tuple* rows) {
  const Vector first = load_vector(rows);
  const Vector second = load_vector(rows + vector_rows);
#if defined(__AVX512F__)
  const Vector even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  return reinterpret_cast<Halves>(_mm512_permutex2var_epi32(first, even, second));
#elif defined(__AVX2__)
  const __m256 keys = _mm256_shuffle_ps(_mm256_castsi256_ps(first), _mm256_castsi256_ps(second),
                                        _MM_SHUFFLE(2, 0, 2, 0));
  return reinterpret_cast<Halves>(
      _mm256_permute4x64_epi64(_mm256_castps_si256(keys), _MM_SHUFFLE(3, 1, 2, 0)));
#else
  return reinterpret_cast<Halves>(
      _mm_shuffle_ps(_mm_castsi128_ps(first), _mm_castsi128_ps(second), _MM_SHUFFLE(2, 0, 2, 0)));
#endif
}

// Sets to[i] = of(rows[i].key) for a batch of rows, a vector of keys at a time.
template <std::size_t Batch, class Of>
inline void map_keys(const Tuple* rows, std::uint32_t (&to)[Batch], Of of) {
  unroll<Batch / (2 * vector_rows)>([&](std::size_t i) {
    const Halves values = of(load_keys(rows + 2 * vector_rows * i));
    __builtin_memcpy(to + 2 * vector_rows * i, &values, sizeof values);
  });
  // Reading them back from memory is cheaper than taking them out of the vectors.
  asm volatile("" : "+m"(to));
}

// The full products of the lanes' low halves.
inline Wholes multiply_low(Wholes left, Wholes right) {
  const auto a = reinterpret_cast<Vector>(left);
  const auto b = reinterpret_cast<Vector>(right);
#if defined(__AVX512F__)
  return reinterpret_cast<Wholes>(_mm512_maskz_mul_epu32(0xff, a, b));
#elif defined(__AVX2__)
  return reinterpret_cast<Wholes>(_mm256_mul_epu32(a, b));
#else
  return reinterpret_cast<Wholes>(_mm_mul_epu32(a, b));
#endif
}

// Gives table[at[0]], table[at[1]] and so on, where rows have their keys, by one load each.
inline Halves pick(const std::uint32_t* table, const std::uint32_t* at) {
  const auto value = [&](std::size_t i) { return static_cast<int>(table[at[i]]); };
#ifdef __AVX2__
  // A broadcast from memory and a blend leave the shuffle unit free.
  const auto two = [&](std::size_t i) {
    return _mm256_blend_epi32(_mm256_set1_epi32(value(i)), _mm256_set1_epi32(value(i + 1)), 0xcc);
  };
  const auto four = [&](std::size_t i) { return _mm256_blend_epi32(two(i), two(i + 2), 0xf0); };
#endif
#if defined(__AVX512F__)
  return reinterpret_cast<Halves>(
      _mm512_maskz_inserti64x4(0xff, _mm512_castsi256_si512(four(0)), four(4), 1));
#elif defined(__AVX2__)
  return reinterpret_cast<Halves>(four(0));
#else
  return reinterpret_cast<Halves>(_mm_set_epi32(0, value(1), 0, value(0)));
#endif
}

// Gives a sink each pair of lanes whose keys are equal, or each row that has a hit in its key's
// place, with the payload there. Call finish() at the end.
template <class Sink>
class LaneSink {
 public:
  explicit LaneSink(Sink& sink) : sink_(&sink) {}

  void add_equal(Wholes probe, Wholes build) {
    const Halves ours = halves(probe);
    const Halves theirs = halves(build);
    unroll<vector_rows>([&](std::size_t lane) {
      const std::size_t key = 2 * lane;
      sink_->add_if(ours[key] == theirs[key], {ours[key], ours[key + 1]}, theirs[key + 1]);
    });
  }
  void add_where(Halves hits, Wholes probe, Halves payloads) {
    const Halves ours = halves(probe);
    unroll<vector_rows>([&](std::size_t lane) {
      const std::size_t key = 2 * lane;
      sink_->add_if(hits[key] != 0, {ours[key], ours[key + 1]}, payloads[key]);
    });
  }
  void finish() {}

 private:
  Sink* sink_;
};

// Sums stay in their lanes until the end.
template <>
class LaneSink<Output::CountSink> {
 public:
  explicit LaneSink(Output::CountSink& sink) : sink_(&sink) {}

  void add_equal(Wholes probe, Wholes build) {
    const auto equal = reinterpret_cast<Wholes>(halves(probe) == halves(build));
    matches_ += equal & 1;
    products_ += multiply_low((build >> 32) & equal, probe >> 32);
  }
  void add_where(Halves hits, Wholes probe, Halves payloads) {
    matches_ += reinterpret_cast<Wholes>(hits) & 1;
    products_ += multiply_low(reinterpret_cast<Wholes>(payloads & hits), probe >> 32);
  }
  void finish() {
    const Wholes matches = matches_;
    const Wholes products = products_;
    unroll<vector_rows>([&](std::size_t lane) {
      sink_->matches += matches[lane];
      sink_->payload_product += products[lane];
    });
  }

 private:
  Output::CountSink* sink_;
  Wholes matches_{};
  Wholes products_{};
};

}  // namespace sgxbench::join
