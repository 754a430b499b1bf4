#include "join/merge.hpp"

#include <algorithm>
#include <utility>

#include "harness/bits.hpp"

namespace sgxbench::join {
namespace {

// Branch-free, since on random keys a branch would be mispredicted every other row.
void merge_two(const Tuple* left, const Tuple* right, const Tuple* end, Tuple* out) {
  const Tuple* const middle = right;
  while (left != middle && right != end) {
    const bool take_right = right->key < left->key;
    *out++ = *(take_right ? right : left);
    right += static_cast<std::size_t>(take_right);
    left += static_cast<std::size_t>(!take_right);
  }
  while (left != middle) *out++ = *left++;
  while (right != end) *out++ = *right++;
}

void sort_run(std::span<Tuple> run, Tuple* spare) {
  const std::size_t size = run.size();
  Tuple* from = run.data();
  Tuple* to = spare;
  // Levels come in pairs, so that the rows end where they began.
  for (std::size_t width = 1; width < size || from == spare; width *= 2) {
    for (std::size_t at = 0; at < size; at += 2 * width) {
      merge_two(from + at, from + std::min(size, at + width), from + std::min(size, at + 2 * width),
                to + at);
    }
    std::swap(from, to);
  }
}

constexpr std::uint64_t exhausted = UINT64_MAX;

}  // namespace

void sort_runs(std::span<Tuple> rows, Tuple* spare) {
  for (std::size_t at = 0; at < rows.size(); at += run_rows) {
    sort_run(rows.subspan(at, std::min(run_rows, rows.size() - at)), spare);
  }
}

std::size_t contenders_for(std::size_t rows) {
  return 2 * pow2(ceil_log2(ceil_div(rows, run_rows)));
}

void merge_runs(Rows rows, Tuple* out, Contender* tournament) {
  // A complete binary tree from index 1. Each node holds the least standing below it.
  const std::size_t leaves = contenders_for(rows.size()) / 2;
  const auto enter = [&](std::size_t run, std::size_t at) {
    const bool more = at < std::min(rows.size(), (run + 1) * run_rows);
    tournament[leaves + run] = {more ? std::uint64_t{rows[at].key} << 32 | run : exhausted, at};
  };
  for (std::size_t run = 0; run < leaves; ++run) enter(run, run * run_rows);
  for (std::size_t node = leaves - 1; node > 0; --node) {
    tournament[node].standing =
        std::min(tournament[2 * node].standing, tournament[2 * node + 1].standing);
  }
  for (std::size_t written = 0; written < rows.size(); ++written) {
    const std::size_t run = tournament[1].standing & UINT32_MAX;
    const std::size_t at = tournament[leaves + run].next;
    out[written] = rows[at];
    enter(run, at + 1);
    std::uint64_t least = tournament[leaves + run].standing;
    for (std::size_t node = leaves + run; node > 1; node /= 2) {
      least = std::min(least, tournament[node ^ 1].standing);
      tournament[node / 2].standing = least;
    }
  }
}

}  // namespace sgxbench::join
