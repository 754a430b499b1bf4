#include "oltp/host/copying.hpp"

#include <algorithm>
#include <numeric>

#include "harness/buffer.hpp"
#include "harness/random.hpp"

namespace sgxbench::oltp {
namespace {

std::uint64_t bytes_of(const Params& params) {
  return params.number("bytes", 8, max_bytes) / 8 * 8;
}

std::uint64_t copies_of(std::uint64_t bytes) {
  return std::clamp<std::uint64_t>(pow2(27) / bytes, 1, 10'000);
}

}  // namespace

Needs copy_needs(const Params& params) {
  const std::uint64_t bytes = bytes_of(params);
  Needs needs;
  needs.memory_bytes = 2 * bytes;
  needs.heap_bytes = (bytes / pow2(20) + 16) * pow2(20);
  needs.seconds =
      static_cast<double>(bytes) * (2 + 0.1 * static_cast<double>(copies_of(bytes))) * 1e-9;
  return needs;
}

Result run_copy(const Params& params, const Copy& copy) {
  const std::uint64_t bytes = bytes_of(params);
  const std::uint64_t copies = copies_of(bytes);
  Buffer<std::uint64_t> source(bytes / 8);
  const std::span<std::uint64_t> words = source.span();
  Random random(1);
  for (std::uint64_t& word : words) word = random.next();
  const std::uint64_t all = copy(words, {0, words.size()});
  check_answer("the sum of the copy", all,
               std::accumulate(words.begin(), words.end(), std::uint64_t{0}));

  // Each copy differs from the one before in the word that is read back from it.
  std::uint64_t seen = 0;
  const Timing timing = run_team(1, [&](Worker&) {
    for (std::uint64_t turn = 1; turn <= copies; ++turn) {
      words.back() = turn;
      seen += copy(words, {words.size() - 1, words.size()});
    }
  });
  check_answer("the sum of the copies' last words", seen, copies * (copies + 1) / 2);
  Result result = timed_result(timing, bytes * copies);
  result.answer = all >> 11;
  return result;
}

}  // namespace sgxbench::oltp
