#include "join/histogram.hpp"

#include <gtest/gtest.h>

#include <random>

namespace sgxbench::join {
namespace {

TEST(Histogram, EveryShapeCountsWhatDivisionGives) {
  std::vector<CountBins> shapes{count_naive};
  for (unsigned batch = 1; batch <= max_unroll; ++batch) shapes.push_back(count_unrolled(batch));
  for (unsigned batch = 1; batch <= max_simd_unroll; ++batch) shapes.push_back(count_simd(batch));

  for (const std::size_t size : {0U, 1U, 47U, 48U, 1009U}) {
    std::mt19937 random(static_cast<unsigned>(size));
    std::vector<Tuple> rows(size);
    for (Tuple& row : rows)
      row = {static_cast<std::uint32_t>(random()), static_cast<std::uint32_t>(random())};
    for (const auto& [bits, above] : {std::pair{0U, 0U}, {9U, 0U}, {5U, 27U}}) {
      std::vector<std::uint32_t> expected(pow2(bits));
      for (const Tuple row : rows) ++expected[row.key / pow2(above) % pow2(bits)];
      for (std::size_t shape = 0; shape < shapes.size(); ++shape) {
        std::vector<std::uint32_t> counts(pow2(bits));
        shapes[shape](rows, Radix::of(bits, above), counts.data());
        EXPECT_EQ(counts, expected) << "shape " << shape << ", " << size << " rows";
      }
    }
  }
}

}  // namespace
}  // namespace sgxbench::join
