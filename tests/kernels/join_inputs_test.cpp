#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "join/inputs.hpp"

namespace sgxbench::join {
namespace {

Inputs generated(std::uint64_t build_rows, std::uint64_t probe_rows, double skew = 0,
                 bool sparse = false, unsigned threads = 2) {
  return make_inputs({build_rows, probe_rows, skew, sparse, 1, "", ""}, threads);
}

std::vector<std::uint32_t> keys_of(Rows rows) {
  std::vector<std::uint32_t> keys;
  for (const Tuple row : rows) keys.push_back(row.key);
  return keys;
}

TEST(JoinInputs, AreSeparatelyShuffledCopiesOfTheKeysFromOne) {
  const Inputs inputs = generated(1000, 2000);
  std::vector<std::uint32_t> ascending(1000);
  std::iota(ascending.begin(), ascending.end(), 1);
  std::set<std::vector<std::uint32_t>> orders{ascending};
  for (const Rows copy :
       {inputs.build.span(), inputs.probe.span().first(1000), inputs.probe.span().last(1000)}) {
    std::vector<std::uint32_t> keys = keys_of(copy);
    EXPECT_TRUE(orders.insert(keys).second);
    std::sort(keys.begin(), keys.end());
    EXPECT_EQ(keys, ascending);
  }
}

TEST(JoinInputs, HaveTheAnswerThatSortingFinds) {
  for (const std::uint64_t build_rows : {0U, 1U, 2U, 1024U, 1025U}) {
    for (const double skew : {0.0, 1.0, 1.5}) {
      for (const bool sparse : {false, true}) {
        const Inputs inputs = generated(build_rows, 5001, skew, sparse);
        const Answer sorted = answer_by_sorting(inputs.build.span(), inputs.probe.span());
        EXPECT_EQ(inputs.expected.matches, build_rows == 0 ? 0 : 5001);
        EXPECT_EQ(inputs.expected.matches, sorted.matches);
        EXPECT_EQ(inputs.expected.payload_product, sorted.payload_product);
        EXPECT_EQ(inputs.expected.row_digest, sorted.row_digest);
      }
    }
  }
}

TEST(JoinInputs, DoNotDependOnTheNumberOfThreads) {
  for (const double skew : {0.0, 0.5}) {
    EXPECT_EQ(keys_of(generated(999, 20'001, skew, false, 1).probe.span()),
              keys_of(generated(999, 20'001, skew, false, 2).probe.span()));
  }
}

TEST(JoinInputs, FollowZipfsLaw) {
  constexpr unsigned keys = 100;
  constexpr unsigned draws = 100'000;
  for (const double skew : {0.5, 1.0, 1.5}) {
    const Inputs inputs = generated(keys, draws, skew);
    std::map<std::uint32_t, double> seen;
    for (const Tuple row : inputs.probe.span()) ++seen[row.key];
    double total = 0;
    for (unsigned rank = 1; rank <= keys; ++rank) total += std::pow(rank, -skew);
    for (unsigned rank = 1; rank <= keys; ++rank) {
      const double expected = draws * std::pow(rank, -skew) / total;
      EXPECT_NEAR(seen[inputs.build[rank - 1].key], expected, 4.5 * std::sqrt(expected)) << rank;
    }
  }
}

}  // namespace
}  // namespace sgxbench::join
