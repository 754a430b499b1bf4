#include "calls/copier.hpp"

#include "harness/benchmark.hpp"
#include "harness/random.hpp"

namespace sgxbench::calls {
namespace {

constexpr std::size_t words_a_line = cache_line_bytes / 8;

[[gnu::noinline]] void copy_words(const std::uint64_t* __restrict from,
                                  std::uint64_t* __restrict to, std::size_t words) {
  for (std::size_t at = 0; at < words; ++at) to[at] = from[at];
}

}  // namespace

Copier::Copier(std::uint64_t bytes, unsigned threads, std::uint64_t copies, unsigned calls_a_copy)
    : source_(bytes / 8),
      target_(bytes / 8),
      stamps_seen_(threads),
      copies_(copies),
      calls_a_copy_(calls_a_copy) {
  Random random(1);
  for (std::uint64_t& word : source_.span()) word = random.next();
}

std::uint64_t Copier::run(unsigned thread, const std::function<std::uint64_t()>& system_call) {
  const auto threads = static_cast<unsigned>(stamps_seen_.size());
  if (thread >= threads) throw Failed("the copy has no such thread");
  const Range part = piece(source_.size(), thread, threads, words_a_line);
  std::uint64_t stamps = 0;
  std::uint64_t returned = 0;
  // Each copy carries its number in its last word, so that a copy left out shows.
  for (std::uint64_t copy = 1; copy <= copies_; ++copy) {
    source_[part.end - 1] = copy;
    copy_words(&source_[part.begin], &target_[part.begin], part.size());
    stamps += target_[part.end - 1];
    for (unsigned call = 0; call < calls_a_copy_; ++call) returned += system_call();
  }
  stamps_seen_[thread] = stamps;
  return returned;
}

std::uint64_t Copier::check() const {
  for (const std::uint64_t stamps : stamps_seen_.span()) {
    check_answer("the sum of the copies' numbers", stamps, copies_ * (copies_ + 1) / 2);
  }
  std::uint64_t digest = 0;
  for (std::size_t at = 0; at < source_.size(); ++at) {
    if (target_[at] != source_[at]) throw WrongAnswer("the copy differs from its source");
    digest += target_[at];
  }
  return digest >> 11;  // JSON readers keep 53 bits.
}

}  // namespace sgxbench::calls
