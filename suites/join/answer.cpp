#include "join/answer.hpp"

#include <algorithm>

#include "harness/buffer.hpp"

namespace sgxbench::join {
namespace {

Buffer<Tuple> sorted(Rows rows) {
  Buffer<Tuple> copy(rows.size());
  std::copy(rows.begin(), rows.end(), copy.data());
  std::sort(copy.data(), copy.data() + copy.size(), [](Tuple a, Tuple b) { return a.key < b.key; });
  return copy;
}

// One side's factors, summed over the rows with `key`. Moves `at` past them.
template <class Factor>
Answer take_group(Rows rows, std::size_t& at, std::uint32_t key, Factor factor) {
  Answer sums;
  for (; at < rows.size() && rows[at].key == key; ++at) {
    sums += {1, rows[at].payload, factor(rows[at])};
  }
  return sums;
}

}  // namespace

Answer answer_by_sorting(Rows build, Rows probe) {
  const Buffer<Tuple> left = sorted(build);
  const Buffer<Tuple> right = sorted(probe);
  Answer answer;
  for (std::size_t l = 0, r = 0; l < left.size() && r < right.size();) {
    const std::uint32_t key = std::min(left[l].key, right[r].key);
    const Answer a = take_group(left.span(), l, key, Answer::build_factor);
    const Answer b = take_group(right.span(), r, key,
                                [](Tuple row) { return Answer::probe_factor(row.payload); });
    answer +=
        {a.matches * b.matches, a.payload_product * b.payload_product, a.row_digest * b.row_digest};
  }
  return answer;
}

}  // namespace sgxbench::join
