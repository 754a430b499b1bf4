// The decoder for CPUs with VBMI2, which packs the places of a word's bits in one instruction.
// offsets.hpp says what a decoder does.
#pragma once

#include "scan/offsets.hpp"

namespace sgxbench::scan {

#ifdef __AVX512F__
// Stores `Slots` offsets for each word, wanted or not, and all 64 for the rare word that has more.
template <std::size_t Slots>
class CompressDecoder {
  static_assert(Slots == 16 || Slots == word_values);

 public:
  static constexpr std::size_t turn_words = word_values / Slots;

  template <class Between>
  [[gnu::always_inline]] Offset* decode(const std::uint64_t* words, Offset* to, Between between) {
    std::array<std::uint64_t, group_words> counts{};
    Vector found[group_words];
    unroll<group_words>([&](std::size_t i) {
      counts[i] = in_register(ones(words[i]));
      found[i] = places_in(words[i]);
    });
    unroll<group_words>([&](std::size_t i) __attribute__((always_inline)) {
      between(i);
      const Vector places = found[i];
      if (Slots < word_values && counts[i] <= Slots) [[likely]] {
        const __m256i first = low<__m256i>(reinterpret_cast<Vector>(first_));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                            _mm256_add_epi16(_mm256_cvtepu8_epi16(low<__m128i>(places)), first));
      } else {
        store(low<__m256i>(places), to);
        store(_mm512_maskz_extracti64x4_epi64(0xf, places, 1), to + word_values / 2);
      }
      to += counts[i];
      first_ += Offset{word_values};
    });
    return to;
  }

 private:
  using Lanes [[gnu::vector_size(sizeof(Vector))]] = Offset;

  // g++ 12 warns of its own casts.
  template <class Part>
  static Part low(Vector whole) {
    Part part;
    __builtin_memcpy(&part, &whole, sizeof part);
    return part;
  }

  // In assembly, so that the compiler is not free to use VBMI2 elsewhere in this level.
  static Vector places_in(const std::uint64_t& word) {
    constexpr long long next = 0x0808080808080808;
    constexpr long long first = 0x0706050403020100;
    const Vector all =
        _mm512_setr_epi64(first, first + next, first + 2 * next, first + 3 * next, first + 4 * next,
                          first + 5 * next, first + 6 * next, first + 7 * next);
    // Merging, and not zeroing, is also right in Bochs 2.7, which writes nothing for a full mask.
    Vector places = all;
    asm volatile("kmovq %2, %%k1; vpcompressb %1, %0%{%%k1%}"
                 : "+v"(places)
                 : "v"(all), "m"(word)
                 : "k1");
    return places;
  }

  void store(__m256i places, Offset* to) const {
    const auto wide = reinterpret_cast<Lanes>(_mm512_cvtepu8_epi16(places));
    _mm512_storeu_si512(to, reinterpret_cast<Vector>(wide + first_));
  }

  Lanes first_{};
};
#endif

}  // namespace sgxbench::scan
