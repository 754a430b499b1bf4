#include "scan/column.hpp"

#include <algorithm>
#include <atomic>

#include "harness/input_cache.hpp"
#include "harness/random.hpp"

namespace sgxbench::scan {
namespace {

std::uint64_t bytes_of(const Params& params) { return params.number("bytes", 0, max_bytes); }

std::string name_of(const Params& params) {
  return "column " + std::to_string(bytes_of(params)) + " " + std::to_string(params.number("seed"));
}

std::uint64_t passes_over(std::uint64_t bytes) {
  return std::clamp<std::uint64_t>(pow2(28) / std::max<std::uint64_t>(bytes, 1), 1, pow2(16));
}

Column generate(std::uint64_t bytes, std::uint64_t seed, unsigned threads) {
  Column column{Buffer<std::uint64_t>(ceil_div(bytes, 8)), bytes};
  const std::uint64_t first = mix(seed);
  std::atomic<std::uint64_t> total{0};
  run_team(threads, [&](Worker& worker) {
    const Range mine = worker.share(column.words.size());
    std::uint64_t* const words = column.words.data();
    std::uint64_t sum = 0;
    for (std::size_t i = mine.begin; i < mine.end; ++i) sum += words[i] = mix(first + i);
    total += sum;
  });
  column.word_sum = total;
  if (bytes % 8 != 0) {
    column.word_sum -= column.words[bytes / 8] >> (bytes % 8 * 8) << (bytes % 8 * 8);
  }
  return column;
}

}  // namespace

const Column& column_of(const Params& params) {
  return cached_inputs(name_of(params), [&] {
    return generate(bytes_of(params), params.number("seed"), params.threads());
  });
}

Needs column_needs(const Params& params, std::uint64_t output_bytes) {
  const std::uint64_t bytes = bytes_of(params);
  const auto moved = static_cast<double>(bytes + output_bytes);
  const double timed = moved * static_cast<double>(passes_over(bytes)) * 0.06e-9;
  return {bytes + output_bytes,
          name_of(params),
          static_cast<double>(bytes) * 0.6e-9,
          static_cast<double>(output_bytes) * 0.5e-9 + (timed + moved * 0.3e-9) / params.threads(),
          {}};
}

Result time_passes(const Params& params, const std::function<void(Worker&)>& pass) {
  const std::uint64_t bytes = bytes_of(params);
  const std::uint64_t passes = passes_over(bytes);
  if (passes > 1) run_team(params.threads(), pass);
  const Timing timing = run_team(params.threads(), [&](Worker& worker) {
    for (std::uint64_t i = 0; i < passes; ++i) pass(worker);
  });
  Result result;
  result.metrics = {{"throughput", static_cast<double>(bytes * passes) / timing.seconds}};
  result.counts = timing.counts;
  return result;
}

}  // namespace sgxbench::scan
