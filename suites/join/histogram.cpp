#include "join/histogram.hpp"

#include <immintrin.h>

#include <array>

#include "harness/unroll.hpp"

namespace sgxbench::join {

void count_naive(Rows rows, Radix radix, std::uint32_t* counts) {
  for (const Tuple& row : rows) ++counts[radix(row.key)];
}

namespace {

// With store bypass disabled, a load waits until every earlier store's address is known.
// Finding a batch of bins before touching any counter pays that wait once a batch.
template <std::size_t Batch>
void count_batches(Rows rows, Radix radix, std::uint32_t* counts) {
  const Tuple* row = rows.data();
  for (const Tuple* end = row + rows.size() / Batch * Batch; row != end; row += Batch) {
    std::size_t bins[Batch];
    unroll<Batch>([&](std::size_t i) { bins[i] = in_register(radix(row[i].key)); });
    unroll<Batch>([&](std::size_t i) { ++counts[bins[i]]; });
  }
  count_naive(rows.last(rows.size() % Batch), radix, counts);
}

// The bins of eight rows, in any order, held in vector registers.
class EightBins {
 public:
  EightBins() = default;

  EightBins(const Tuple* rows, Radix radix) {
#ifdef __AVX2__
    bins_ = _mm256_and_si256(
        _mm256_srlv_epi32(eight_keys(rows), _mm256_set1_epi32(static_cast<int>(radix.shift))),
        _mm256_set1_epi32(static_cast<int>(radix.mask)));
    asm volatile("" : "+v"(bins_));
#else
    low_ = four_bins(rows, radix);
    high_ = four_bins(rows + 4, radix);
#endif
  }

  void count(std::uint32_t* counts) const {
#ifdef __AVX2__
    count_four(_mm256_castsi256_si128(bins_), counts);
    count_four(_mm256_extracti128_si256(bins_, 1), counts);
#else
    count_four(low_, counts);
    count_four(high_, counts);
#endif
  }

 private:
  static constexpr int even = _MM_SHUFFLE(2, 0, 2, 0);

  // Through general registers: a trip through the stack would be one more load that waits.
  static void count_four(__m128i bins, std::uint32_t* counts) {
    for (const __m128i half : {bins, _mm_unpackhi_epi64(bins, bins)}) {
      const auto two = static_cast<std::uint64_t>(_mm_cvtsi128_si64(half));
      ++counts[two & UINT32_MAX];
      ++counts[two >> 32];
    }
  }

#ifdef __AVX2__
  static __m256i eight_keys(const Tuple* rows) {
#ifdef __AVX512F__
    // As in the paper: one load of eight rows, each narrowed to its key. The form with no mask is
    // the same instruction, but g++ 12 warns about its own header there.
    return _mm512_maskz_cvtepi64_epi32(0xff, _mm512_loadu_si512(rows));
#else
    const auto* pairs = reinterpret_cast<const float*>(rows);
    return _mm256_castps_si256(
        _mm256_shuffle_ps(_mm256_loadu_ps(pairs), _mm256_loadu_ps(pairs + 8), even));
#endif
  }

  __m256i bins_{};
#else
  static __m128i four_bins(const Tuple* rows, Radix radix) {
    const auto* pairs = reinterpret_cast<const float*>(rows);
    const __m128 keys = _mm_shuffle_ps(_mm_loadu_ps(pairs), _mm_loadu_ps(pairs + 4), even);
    return _mm_and_si128(_mm_srli_epi32(_mm_castps_si128(keys), static_cast<int>(radix.shift)),
                         _mm_set1_epi32(static_cast<int>(radix.mask)));
  }

  __m128i low_{};
  __m128i high_{};
#endif
};

// Vector registers hold many more bins than general ones, so the batch can be larger.
template <std::size_t Vectors>
[[gnu::flatten]] void count_vectors(Rows rows, Radix radix, std::uint32_t* counts) {
  constexpr std::size_t batch = Vectors * 8;
  const Tuple* row = rows.data();
  for (const Tuple* end = row + rows.size() / batch * batch; row != end; row += batch) {
    EightBins bins[Vectors];
    unroll<Vectors>([&](std::size_t i) { bins[i] = EightBins(row + 8 * i, radix); });
    unroll<Vectors>([&](std::size_t i) { bins[i].count(counts); });
  }
  count_naive(rows.last(rows.size() % batch), radix, counts);
}

template <std::size_t... I>
CountBins pick_batches(unsigned batch, std::index_sequence<I...> /*unused*/) {
  return std::array<CountBins, sizeof...(I)>{count_batches<I + 1>...}.at(batch - 1);
}

template <std::size_t... I>
CountBins pick_vectors(unsigned vectors, std::index_sequence<I...> /*unused*/) {
  return std::array<CountBins, sizeof...(I)>{count_vectors<I + 1>...}.at(vectors - 1);
}

}  // namespace

CountBins count_unrolled(unsigned rows_a_batch) {
  return pick_batches(rows_a_batch, std::make_index_sequence<max_unroll>{});
}

CountBins count_simd(unsigned vectors_a_batch) {
  return pick_vectors(vectors_a_batch, std::make_index_sequence<max_simd_unroll>{});
}

}  // namespace sgxbench::join
