// Turns a block's bitmap into the 16-bit offsets of its set bits, in order. Each decoder is right
// for any bitmap, and fastest at one density.
//
// decode(words, to, between) takes the next `group_words` words, returns the end of their offsets,
// and may scribble on `offset_slack` more. Once it has loaded the words, it calls between(0) to
// between(group_words - 1). Store addresses come from registers, so that no load waits long without
// store bypass. `turn_words` is how often ids should be written, which is more often if dense.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "harness/vector.hpp"
#include "scan/range.hpp"

namespace sgxbench::scan {

inline constexpr std::size_t group_words = 4;
inline constexpr std::size_t offset_slack = word_values;

using Offset = std::uint16_t;

// For each byte, the places of its set bits.
alignas(cache_line_bytes) inline constexpr auto bit_places = [] {
  std::array<std::array<Offset, 8>, 256> places{};
  for (std::size_t byte = 0; byte < places.size(); ++byte) {
    std::size_t found = 0;
    for (Offset bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) places[byte][found++] = bit;
    }
  }
  return places;
}();

// Takes the same time at any density.
class DenseDecoder {
 public:
  static constexpr std::size_t turn_words = 1;

  explicit DenseDecoder(Offset first = 0) : first_(Lanes{} + first) {}

  template <class Between>
  [[gnu::always_inline]] Offset* decode(const std::uint64_t* words, Offset* to, Between between) {
    std::array<std::uint64_t, group_words> loaded{};
    unroll<group_words>([&](std::size_t i) { loaded[i] = words[i]; });
    unroll<group_words>([&](std::size_t i) __attribute__((always_inline)) {
      between(i);
      to = decode_word(loaded[i], to);
    });
    return to;
  }

#ifdef __AVX512F__
  [[gnu::always_inline]] Offset* decode_word(std::uint64_t word, Offset* to) {
    const Vector places = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    unroll<4>([&](std::size_t part) __attribute__((always_inline)) {
      const auto hits = static_cast<__mmask16>(word >> (16 * part));
      const auto found = reinterpret_cast<Lanes>(
          _mm512_maskz_cvtepi32_epi16(0xffff, _mm512_maskz_compress_epi32(hits, places)));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                          reinterpret_cast<__m256i>(found + first_));
      to += ones(hits);
      first_ += 16;
    });
    return to;
  }

 private:
  using Lanes [[gnu::vector_size(32)]] = Offset;
#else
  [[gnu::always_inline]] Offset* decode_word(std::uint64_t word, Offset* to) {
    unroll<8>([&](std::size_t part) __attribute__((always_inline)) {
      // The byte times 16, which is where its entry starts, in two instructions.
      const std::uint64_t entry = std::rotr(word, static_cast<int>((8 * part + 60) % 64)) & 0xff0;
      const auto found = reinterpret_cast<Lanes>(_mm_load_si128(
          reinterpret_cast<const __m128i*>(reinterpret_cast<const char*>(&bit_places) + entry)));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to), reinterpret_cast<__m128i>(found + first_));
#ifdef __POPCNT__
      to += ones(entry);
#else
      to += ones_in_bytes(word) >> (8 * part) & 0xf;
#endif
      first_ += 8;
      asm("" : "+x"(first_));  // Or the compiler makes a constant for every step, and spills them.
    });
    return to;
  }

 private:
  using Lanes [[gnu::vector_size(16)]] = Offset;

  // Each byte's count, in its low four bits.
  static std::uint64_t ones_in_bytes(std::uint64_t word) {
    word -= (word >> 1) & 0x5555555555555555;
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333);
    return word + (word >> 4);
  }
#endif

  Lanes first_;
};

// Finds `Slots` bits in each piece of the bitmap, set or not, since how many there are is a branch
// that cannot be predicted. The rare piece that has more goes to the dense decoder.
template <std::size_t Slots>
class SparseDecoder {
  static_assert(Slots == 4 || Slots == 8);

 public:
  static constexpr std::size_t turn_words = 32 / Slots;

#ifdef __AVX2__
  // A piece is 32 bits, and a vector takes the lowest bit off eight of them at once.
  template <class Between>
  [[gnu::always_inline]] Offset* decode(const std::uint64_t* words, Offset* to, Between between) {
    auto rest =
        reinterpret_cast<Pieces>(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(words)));
    __m256i pairs[Slots / 2];
    unroll<Slots / 2>([&](std::size_t i) { pairs[i] = take_pair(rest); });
    const auto first = static_cast<Offset>(first_[0] + bias);
    first_ += Offset{group_words * word_values};
    const auto left = reinterpret_cast<__m256i>(rest);
    if (_mm256_testz_si256(left, left) == 0) [[unlikely]] {
      DenseDecoder dense(first);
#pragma GCC unroll 1
      for (std::size_t i = 0; i < group_words; ++i) to = dense.decode_word(words[i], to);
    } else {
      using Piece [[gnu::may_alias]] = std::uint32_t;
      std::array<std::uint64_t, 8> counts{};
      unroll<8>([&](std::size_t i) { counts[i] = ones(reinterpret_cast<const Piece*>(words)[i]); });
      unroll<8>([&](std::size_t piece) {
        store_piece(pairs, piece, to);
        to += counts[piece];
      });
    }
    unroll<group_words>(between);
    return to;
  }

 private:
  using Pieces [[gnu::vector_size(32)]] = std::uint32_t;
  using Lanes [[gnu::vector_size(32)]] = Offset;
  static constexpr Offset bias = 127;

  // As a float, a single bit is its place plus `bias` in bits 23 to 30. Bit 31 sets the sign too.
  static Pieces take_lowest(Pieces& rest) {
    const Pieces before = rest;
    rest &= rest - 1;
    return reinterpret_cast<Pieces>(_mm256_cvtepi32_ps(reinterpret_cast<__m256i>(before ^ rest)));
  }

  // Each piece's next two offsets.
  __m256i take_pair(Pieces& rest) const {
    const Pieces lower = take_lowest(rest) >> 16;
    const Lanes exponents = reinterpret_cast<Lanes>(lower | take_lowest(rest)) >> 7;
    const __m256i signless =
        _mm256_min_epu16(reinterpret_cast<__m256i>(exponents), _mm256_set1_epi16(bias + 31));
    return reinterpret_cast<__m256i>(reinterpret_cast<Lanes>(signless) + first_);
  }

  // Brings one piece's pairs together. The pieces share most of these shuffles.
  static void store_piece(const __m256i* pairs, std::size_t piece, Offset* to) {
    const auto four = [&](const __m256i* two) {
      return piece % 4 < 2 ? _mm256_unpacklo_epi32(two[0], two[1])
                           : _mm256_unpackhi_epi32(two[0], two[1]);
    };
    const auto half = [&](__m256i both) {
      return piece < 4 ? _mm256_castsi256_si128(both) : _mm256_extracti128_si256(both, 1);
    };
    if constexpr (Slots == 8) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                       half(piece % 2 == 0 ? _mm256_unpacklo_epi64(four(pairs), four(pairs + 2))
                                           : _mm256_unpackhi_epi64(four(pairs), four(pairs + 2))));
    } else {
      using Four [[gnu::may_alias, gnu::aligned(2)]] = double;
      *reinterpret_cast<Four*>(to) = _mm_castsi128_pd(half(four(pairs)))[piece % 2];
    }
  }

  Lanes first_ = Lanes{0, 0, 32, 32, 64, 64, 96, 96, 128, 128, 160, 160, 192, 192, 224, 224} - bias;
#else
  // A piece is a word. Eight slots would be slower than the dense decoder.
  template <class Between>
  [[gnu::always_inline]] Offset* decode(const std::uint64_t* words, Offset* to, Between between) {
    if constexpr (Slots == 8) {
      to = DenseDecoder(first_).decode(words, to, between);
      first_ += Offset{group_words * word_values};
    } else {
      unroll<group_words>([&](std::size_t i) __attribute__((always_inline)) {
        const std::uint64_t word = words[i];
        between(i);
        std::uint64_t rest = word;
        unroll<Slots>([&](std::size_t slot) {
          to[slot] = in_register(static_cast<Offset>(first_ + __builtin_ctzll(rest | pow2(63))));
          rest &= rest - 1;
        });
        to = rest == 0 ? to + ones(word) : DenseDecoder(first_).decode_word(word, to);
        first_ += word_values;
      });
    }
    return to;
  }

 private:
  Offset first_ = 0;
#endif
};

}  // namespace sgxbench::scan
