#include "scan/range.hpp"

#include "scan/match.hpp"
#include "scan/streams.hpp"

namespace sgxbench::scan {
namespace {

using std::uint16_t;
using std::uint64_t;
using std::uint8_t;

// Calls take(word's number, word, matches so far) for each 64 values, and counts the matches.
template <std::size_t Streams, class T, class Take>
[[gnu::flatten]] uint64_t each_word(RangeScan<T> range, std::span<const T> values, Take take) {
  const auto width = static_cast<T>(range.high - range.low);
  const std::size_t words = values.size() / word_values;
  uint64_t matches = 0;
  each_unit<Streams, word_values * sizeof(T)>(values.data(), words, [&](std::size_t i) {
    const uint64_t word = match_word(values.data() + i * word_values, range.low, width);
    take(i, word, matches);
    matches += ones(word);
  });
  const std::span<const T> rest = values.subspan(words * word_values);
  if (rest.empty()) return matches;
  uint64_t word = 0;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    word |= static_cast<uint64_t>(range.low <= rest[i] && rest[i] <= range.high) << i;
  }
  take(words, word, matches);
  return matches + ones(word);
}

void write_ids(uint64_t word, uint64_t first_id, uint64_t* ids) {
#ifdef __AVX512F__
  // Compressing in a register and storing all of it is faster than the compressing store.
  Vector candidates = _mm512_add_epi64(_mm512_set1_epi64(static_cast<long long>(first_id)),
                                       _mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0));
  unroll<8>([&](std::size_t part) {
    const auto hits = static_cast<__mmask8>(word >> (8 * part));
    _mm512_storeu_si512(ids, _mm512_maskz_compress_epi64(hits, candidates));
    ids += ones(hits);
    candidates = _mm512_add_epi64(candidates, _mm512_set1_epi64(8));
  });
#else
  // Four at a time, wanted or not: how many there are is a branch that cannot be predicted.
  do {
    unroll<4>([&](std::size_t i) {
      ids[i] = first_id + static_cast<uint64_t>(__builtin_ctzll(word | pow2(63)));
      word &= word - 1;
    });
    ids += 4;
  } while (word != 0);
#endif
}

}  // namespace

template <class T>
uint64_t RangeScan<T>::count(std::span<const T> values) const {
  return each_word<fastest_streams>(*this, values, [](std::size_t, uint64_t, uint64_t) {});
}

template <class T>
uint64_t RangeScan<T>::to_bitmap(std::span<const T> values, uint64_t* bitmap) const {
  return each_word<fastest_streams>(
      *this, values, [bitmap](std::size_t i, uint64_t word, uint64_t) { bitmap[i] = word; });
}

template <class T>
uint64_t RangeScan<T>::to_row_ids(std::span<const T> values, uint64_t first_id,
                                  uint64_t* ids) const {
  return each_word<1>(*this, values, [=](std::size_t i, uint64_t word, uint64_t before) {
    write_ids(word, first_id + i * word_values, ids + before);
  });
}

template struct RangeScan<uint8_t>;
template struct RangeScan<uint16_t>;

}  // namespace sgxbench::scan
