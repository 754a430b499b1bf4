#include "oltp/workload.hpp"

#include <algorithm>

#include "harness/random.hpp"

namespace sgxbench::oltp {
namespace {

constexpr std::uint64_t growing_read_percent = 80;

// Pair i has the key mix(i), so keys arrive in random order and never repeat.
void fill(Value& value, std::uint64_t pair, std::uint32_t version) {
  Random random(pair, version);
  for (std::uint64_t& word : value) word = random.next();
}

std::uint64_t sum_of(const Value& value) {
  std::uint64_t sum = 0;
  for (const std::uint64_t word : value) sum += word;
  return sum;
}

// Gives the number of pairs at the end. A write's version is its operation's number, from 1.
template <class Read, class Write>
std::uint64_t play(const Mix& mix, std::uint64_t pairs, Read read, Write write) {
  Random random(1);
  for (std::uint32_t done = 0; done < mix.operations; ++done) {
    const bool reads = random.next() % 100 < mix.read_percent;
    const std::uint64_t pair = random.next() % pairs;
    if (reads) {
      read(pair);
    } else {
      write(mix.inserts ? pairs++ : pair, done + 1);
    }
  }
  return pairs;
}

}  // namespace

Mix Mix::updating(std::uint64_t pairs, std::uint64_t operations, std::uint64_t read_percent) {
  return {pairs, BTree::nodes_for(pairs), operations, read_percent, false};
}

Mix Mix::growing(std::uint64_t bytes, std::uint64_t operations) {
  const std::uint64_t nodes = bytes / platform::page_bytes;
  return {nodes * BTree::leaf_pairs, nodes, operations, growing_read_percent, true};
}

Mix Mix::growing(const Params& params) {
  return growing(params.number("bytes", pow2(16), pow2(42)),
                 params.number("operations", 1, pow2(31)));
}

// A fifth of the operations insert, and each splits at most one leaf.
std::uint64_t Mix::most_nodes() const {
  if (!inserts) return nodes;
  return nodes + std::min(operations / 4, nodes + BTree::nodes_for(operations / 4)) + 64;
}

Needs Mix::needs() const {
  Needs needs;
  needs.memory_bytes =
      most_nodes() * platform::page_bytes + (pairs + operations) * sizeof(std::uint32_t);
  needs.seconds = static_cast<double>(pairs + operations) * 0.6e-6;
  return needs;
}

Workload::Workload(const Mix& mix) : mix_(mix), tree_(mix.most_nodes()) {
  for (; first_pairs_ < mix.pairs && tree_.nodes() < mix.nodes; ++first_pairs_) {
    fill(tree_.insert(sgxbench::mix(first_pairs_)), first_pairs_, 0);
  }
}

void Workload::run() {
  const auto found = [this](std::uint64_t pair) -> Value& {
    Value* const value = tree_.find(mix(pair));
    if (value == nullptr) throw WrongAnswer("the B-tree has lost a key");
    return *value;
  };
  std::uint64_t digest = 0;
  play(
      mix_, first_pairs_, [&](std::uint64_t pair) { digest = digest * 3 + sum_of(found(pair)); },
      [&](std::uint64_t pair, std::uint32_t version) {
        fill(mix_.inserts ? tree_.insert(mix(pair)) : found(pair), pair, version);
      });
  digest_ = digest;
}

std::uint64_t Workload::check() const {
  Buffer<std::uint32_t> versions(first_pairs_ + mix_.operations);
  const auto sum_now = [&](std::uint64_t pair) {
    Value value{};
    fill(value, pair, versions[pair]);
    return sum_of(value);
  };
  std::uint64_t digest = 0;
  const std::uint64_t pairs = play(
      mix_, first_pairs_, [&](std::uint64_t pair) { digest = digest * 3 + sum_now(pair); },
      [&](std::uint64_t pair, std::uint32_t version) { versions[pair] = version; });
  check_answer("the digest of the values read", digest_, digest);

  std::uint64_t expected = 0;
  for (std::uint64_t pair = 0; pair < pairs; ++pair) expected += mix(mix(pair) + sum_now(pair));
  std::uint64_t held = 0;
  Key last = 0;
  tree_.walk([&](Key key, const Value& value) {
    if (std::exchange(last, key) > key) throw WrongAnswer("the B-tree's keys are out of order");
    held += mix(key + sum_of(value));
  });
  check_answer("the digest of the B-tree's pairs", held, expected);
  return digest >> 11;  // JSON readers keep 53 bits.
}

}  // namespace sgxbench::oltp
