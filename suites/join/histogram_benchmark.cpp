// join/histogram: one thread counts the bins of random keys.
#include "harness/benchmark.hpp"
#include "harness/buffer.hpp"
#include "harness/input_cache.hpp"
#include "harness/random.hpp"
#include "join/histogram.hpp"

namespace sgxbench::join {
namespace {

struct HistogramCase {
  std::uint64_t rows;
  std::uint64_t seed;
  Radix radix;
  CountBins count;

  [[nodiscard]] std::string inputs() const {
    return "histogram " + std::to_string(rows) + " " + std::to_string(seed);
  }
};

CountBins kernel_of(const Params& params) {
  enum class Shape : std::uint8_t { naive, unrolled, simd };
  const auto shape = params.choice<Shape>(
      "variant", {{"naive", Shape::naive}, {"unrolled", Shape::unrolled}, {"simd", Shape::simd}});
  const unsigned batch =
      params.small("unroll", 0, shape == Shape::simd ? max_simd_unroll : max_unroll);
  if (shape == Shape::unrolled) return count_unrolled(batch == 0 ? best_unroll : batch);
  if (shape == Shape::simd) return count_simd(batch == 0 ? best_simd_unroll : batch);
  if (batch != 0)
    throw Invalid("unroll='" + params.text("unroll") + "' needs variant=unrolled or simd");
  return count_naive;
}

HistogramCase case_of(const Params& params) {
  const std::uint64_t bins = params.number("bins", 1, pow2(20));
  if (pow2(ceil_log2(bins)) != bins) {
    throw Invalid("bins='" + params.text("bins") + "' is not a power of two");
  }
  return {params.number("rows", 0, max_rows), params.number("seed"), Radix::of(ceil_log2(bins)),
          kernel_of(params)};
}

Buffer<Tuple> random_rows(const HistogramCase& c) {
  Buffer<Tuple> rows(c.rows);
  Random random(c.seed);
  for (Tuple& row : rows.span()) {
    const std::uint64_t bits = random.next();
    row = {static_cast<std::uint32_t>(bits >> 34), static_cast<std::uint32_t>(bits)};
  }
  return rows;
}

// Gives each bin a random weight. The rows' weights, summed with no counters at all, must equal
// the weighted sum of the counts.
void check_counts(Rows rows, std::span<const std::uint32_t> counts) {
  const auto last_bin = static_cast<std::uint32_t>(counts.size() - 1);
  std::uint64_t expected = 0;
  for (const Tuple& row : rows) expected += mix(row.key & last_bin);
  std::uint64_t found = 0;
  for (std::size_t bin = 0; bin < counts.size(); ++bin) found += counts[bin] * mix(bin);
  check_answer("the checksum of the bins", found, expected);
}

Needs needs(const Params& params) {
  const HistogramCase c = case_of(params);
  const auto rows = static_cast<double>(c.rows);
  return {c.rows * sizeof(Tuple) + c.radix.bins() * sizeof(std::uint32_t),
          c.inputs(),
          rows * 5e-9,
          rows * 3e-9,
          {}};
}

Result run(const Params& params) {
  const HistogramCase c = case_of(params);
  const Rows rows = cached_inputs(c.inputs(), [&] { return random_rows(c); }).span();
  Buffer<std::uint32_t> counts(c.radix.bins());
  const Timing timing = run_team(1, [&](Worker&) { c.count(rows, c.radix, counts.data()); });
  check_counts(rows, counts.span());
  return timed_result(timing, c.rows);
}

const Registration histogram("join/histogram", {needs, run});

}  // namespace
}  // namespace sgxbench::join
