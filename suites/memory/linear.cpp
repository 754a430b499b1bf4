// memory/linear: one thread reads or writes an array from end to end, in words of one width.
#include <algorithm>

#include "harness/unroll.hpp"
#include "memory/array.hpp"

namespace sgxbench::memory {
namespace {

constexpr std::size_t batch = 16;
constexpr std::uint64_t least_bytes = batch * 512 / 8;

using Word128 = std::uint64_t __attribute__((vector_size(16)));
using Word256 = std::uint64_t __attribute__((vector_size(32)));
using Word512 = std::uint64_t __attribute__((vector_size(64)));

// Accesses are volatile, so that the compiler can neither merge them into wider ones nor drop any.
template <class Word>
[[gnu::flatten]] std::uint64_t read_linearly(Words array, std::uint64_t passes) {
  const auto* const begin = reinterpret_cast<const volatile Word*>(array.data());
  const std::size_t count = array.size_bytes() / sizeof(Word);
  const auto* const end = begin + count;
  // With fewer sums, the additions would be slower than the first cache.
  Word sums[4]{};
  for (; passes != 0; --passes) {
    for (const volatile Word* at = begin; at != end; at += batch) {
      unroll<batch>([&](std::size_t i) { sums[i % 4] += at[i]; });
    }
  }
  const Word lanes = sums[0] + sums[1] + sums[2] + sums[3];
  if constexpr (sizeof(Word) == 8) {
    return lanes;
  } else {
    std::uint64_t sum = 0;
    for (std::size_t lane = 0; lane < sizeof(Word) / 8; ++lane) sum += lanes[lane];
    return sum;
  }
}

// Pass n stores the number n in every 8 bytes, through the cache.
template <class Word>
[[gnu::flatten]] void write_linearly(Words array, std::uint64_t passes) {
  auto* const begin = reinterpret_cast<volatile Word*>(array.data());
  const std::size_t count = array.size_bytes() / sizeof(Word);
  auto* const end = begin + count;
  for (std::uint64_t pass = 1; pass <= passes; ++pass) {
    const Word value = Word{} + pass;
    for (volatile Word* at = begin; at != end; at += batch) {
      unroll<batch>([&](std::size_t i) { at[i] = value; });
    }
  }
}

struct Kernels {
  std::uint64_t (*read)(Words, std::uint64_t passes);
  void (*write)(Words, std::uint64_t passes);
};

template <class Word>
constexpr Kernels kernels{read_linearly<Word>, write_linearly<Word>};

unsigned width_of(const Params& params) {
  return params.choice<unsigned>("width", {{"64", 64}, {"128", 128}, {"256", 256}, {"512", 512}});
}

// A width that this level lacks is never made up of narrower accesses.
Kernels kernels_of(unsigned width) {
  if (width == 64) return kernels<std::uint64_t>;
  if (width == 128) return kernels<Word128>;
#if defined(__AVX2__)
  if (width == 256) return kernels<Word256>;
#endif
#if defined(__AVX512F__)
  if (width == 512) return kernels<Word512>;
#endif
  throw Skipped(std::to_string(width) + "-bit accesses need the instruction-set level " +
                (width == 256 ? "avx2" : "avx512"));
}

std::uint64_t passes_over(std::uint64_t bytes) {
  return std::max<std::uint64_t>(pow2(28) / bytes, 1);
}

Needs needs(const Params& params) {
  kernels_of(width_of(params));  // A width that this level lacks is skipped in the plan.
  const std::uint64_t bytes = bytes_of(params, least_bytes, max_bytes);
  const auto size = static_cast<double>(bytes);
  const double timed = size * static_cast<double>(passes_over(bytes)) * 0.1e-9;
  return {bytes, array_name(bytes), size * 0.5e-9, size * 0.3e-9 + timed, {}};
}

Result run(const Params& params) {
  const Kernels kernel = kernels_of(width_of(params));
  const std::uint64_t bytes = bytes_of(params, least_bytes, max_bytes);
  const std::uint64_t passes = passes_over(bytes);
  const Words words = filled_array(bytes, writes(params));
  if (writes(params)) {
    const Timing timing = run_team(1, [&](Worker&) { kernel.write(words, passes); });
    std::uint64_t right = 0;
    for (const std::uint64_t word : words) right += word == passes ? 1 : 0;
    check_answer("the count of words from the last pass", right, words.size());
    return timed_result(timing, bytes * passes);
  }
  std::uint64_t sum = 0;
  const Timing timing = run_team(1, [&](Worker&) { sum = kernel.read(words, passes); });
  check_answer("the sum of the words read", sum, passes * sum_of_filling(words.size()));
  return timed_result(timing, bytes * passes);
}

const Registration linear("memory/linear", {needs, run});

}  // namespace
}  // namespace sgxbench::memory
