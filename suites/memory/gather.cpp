// memory/gather: loads from a table in the first cache, by gather instructions or one at a time.
// Microcode against Downfall slows the gathers and leaves the scalar loads alone.
#include <immintrin.h>

#include <array>
#include <numeric>

#include "harness/benchmark.hpp"
#include "harness/buffer.hpp"
#include "harness/input_cache.hpp"
#include "harness/random.hpp"
#include "harness/unroll.hpp"

namespace sgxbench::memory {
namespace {

// Together 24 KB, which every first cache of a CPU with gathers holds.
constexpr std::size_t table_words = 4096;
constexpr std::size_t pass_loads = 2048;

// The sum of table[index] over a pass's indexes, modulo 2^32.
using Pass = std::uint32_t (*)(const std::uint32_t* table, const std::uint32_t* indexes);

// in_register keeps the compiler from making gathers of these too.
[[gnu::flatten]] std::uint32_t load_singly(const std::uint32_t* table,
                                           const std::uint32_t* indexes) {
  constexpr std::size_t batch = 16;
  std::array<std::uint32_t, 4> sums{};
  for (const std::uint32_t* at = indexes; at != indexes + pass_loads; at += batch) {
    unroll<batch>([&](std::size_t i) { sums[i % 4] = in_register(sums[i % 4] + table[at[i]]); });
  }
  return std::accumulate(sums.begin(), sums.end(), std::uint32_t{0});
}

#ifdef __AVX2__
using Lanes256 = std::uint32_t __attribute__((vector_size(32)));

// A gather merges into its destination. Behind a mask that the compiler cannot see through, that
// is a fresh zero, so no gather waits for the one before.
Lanes256 gather_256(const std::uint32_t* table, const std::uint32_t* at) {
  __m256i all = _mm256_set1_epi32(-1);
  asm("" : "+x"(all));
  return reinterpret_cast<Lanes256>(
      _mm256_mask_i32gather_epi32(_mm256_setzero_si256(), reinterpret_cast<const int*>(table),
                                  _mm256_load_si256(reinterpret_cast<const __m256i*>(at)), all, 4));
}

template <auto Gather>
[[gnu::flatten]] std::uint32_t load_gathering(const std::uint32_t* table,
                                              const std::uint32_t* indexes) {
  constexpr std::size_t batch = 4;
  decltype(Gather(table, indexes)) sums{};
  constexpr std::size_t lanes = sizeof(sums) / sizeof(*table);
  for (const std::uint32_t* at = indexes; at != indexes + pass_loads; at += batch * lanes) {
    unroll<batch>([&](std::size_t i) { sums += Gather(table, at + i * lanes); });
  }
  std::uint32_t sum = 0;
  for (std::size_t lane = 0; lane < lanes; ++lane) sum += sums[lane];
  return sum;
}
#endif

#ifdef __AVX512F__
using Lanes512 = std::uint32_t __attribute__((vector_size(64)));

Lanes512 gather_512(const std::uint32_t* table, const std::uint32_t* at) {
  __mmask16 all = 0xffff;
  asm("" : "+k"(all));
  return reinterpret_cast<Lanes512>(
      _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), all, _mm512_load_si512(at), table, 4));
}
#endif

// A gather that this level lacks is never made up of other loads.
Pass pass_of(const Params& params) {
  const auto lanes =
      params.choice<unsigned>("loads", {{"scalar", 1}, {"gather-256", 8}, {"gather-512", 16}});
  if (lanes == 1) return load_singly;
#ifdef __AVX2__
  if (lanes == 8) return load_gathering<gather_256>;
#endif
#ifdef __AVX512F__
  if (lanes == 16) return load_gathering<gather_512>;
#endif
  throw Skipped(std::to_string(lanes * 32) + "-bit gathers need the instruction-set level " +
                (lanes == 8 ? "avx2" : "avx512"));
}

std::uint64_t passes_of(const Params& params) { return params.number("passes", 1, pow2(30)); }

std::uint32_t word_at(std::size_t index) { return static_cast<std::uint32_t>(mix(index)); }

Needs needs(const Params& params) {
  pass_of(params);  // A gather that this level lacks is skipped in the plan.
  const auto loads = static_cast<double>(passes_of(params) * pass_loads);
  return {(table_words + pass_loads) * sizeof(std::uint32_t), "", 0, loads * 0.6e-9, {}};
}

Result run(const Params& params) {
  const Pass pass = pass_of(params);
  const std::uint64_t passes = passes_of(params);
  forget_inputs();
  Buffer<std::uint32_t> table(table_words);
  for (std::size_t i = 0; i < table_words; ++i) table[i] = word_at(i);
  Buffer<std::uint32_t> indexes(pass_loads);
  Random random(1);
  std::uint32_t expected = 0;
  for (std::uint32_t& index : indexes.span()) {
    index = static_cast<std::uint32_t>(random.next() % table_words);
    expected += word_at(index);
  }

  std::uint64_t sum = 0;
  const Timing timing = run_team(1, [&](Worker&) {
    // To the compiler each pass has another table, so it cannot reuse a sum.
    for (std::uint64_t i = 0; i < passes; ++i)
      sum += pass(in_register(table.data()), indexes.data());
  });
  check_answer("the sum of the words loaded", sum, passes * expected);
  return timed_result(timing, passes * pass_loads);
}

const Registration gather("memory/gather", {needs, run});

}  // namespace
}  // namespace sgxbench::memory
