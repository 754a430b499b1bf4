#include "scan/range_benchmark.hpp"

#include <cmath>
#include <vector>

#include "scan/checks.hpp"
#include "scan/column.hpp"
#include "scan/range.hpp"
#include "scan/tuned.hpp"

namespace sgxbench::scan {
namespace {

enum class OutputKind : std::uint8_t { count, bitmap, row_ids };

struct ScanCase {
  OutputKind output;
  unsigned bits;
  std::uint64_t values;
  unsigned high;
  bool tuned;
};

ScanCase case_of(const Params& params) {
  const auto output = params.choice<OutputKind>("output", {{"count", OutputKind::count},
                                                           {"bitmap", OutputKind::bitmap},
                                                           {"row-ids", OutputKind::row_ids}});
  const auto bits = params.choice<unsigned>("bits", {{"8", 8}, {"16", 16}});
  const std::uint64_t bytes = params.number("bytes", 0, max_bytes);
  if (bytes % (bits / 8) != 0)
    throw Invalid("bytes='" + params.text("bytes") + "' is not whole 16-bit values");
  const double high = std::round(params.real("selectivity", 0, 1) * low_mask(bits));
  const bool tuned = params.choice<bool>("variant", {{"ordinary", false}, {"tuned", true}});
  return {output, bits, bytes / (bits / 8), static_cast<unsigned>(high), tuned};
}

// One thread's part of the column, and its own output.
template <class T>
struct alignas(cache_line_bytes) Part {
  std::span<const T> values;
  std::uint64_t first_id = 0;
  std::uint64_t expected = 0;
  std::uint64_t found = 0;
  Buffer<std::uint64_t> output;

  void allocate(OutputKind kind) {
    if (kind == OutputKind::bitmap)
      output = Buffer<std::uint64_t>(ceil_div(values.size(), word_values));
    if (kind == OutputKind::row_ids) output = Buffer<std::uint64_t>(expected + row_id_slack);
  }

  void scan(RangeScan<T> range, const ScanCase& c) {
    std::uint64_t* const to = output.data();
    if (c.output == OutputKind::count) found = range.count(values);
    if (c.output == OutputKind::bitmap)
      found = c.tuned ? stream_bitmap(range, values, to) : range.to_bitmap(values, to);
    if (c.output == OutputKind::row_ids) {
      found = c.tuned ? stream_row_ids(range, values, first_id, to, can_compress())
                      : range.to_row_ids(values, first_id, to);
    }
  }

  void check(RangeScan<T> range, OutputKind kind) const {
    check_answer("a thread's number of matches", found, expected);
    if (kind == OutputKind::bitmap) check_bitmap(range, values, output.span(), expected);
    if (kind == OutputKind::row_ids)
      check_row_ids(range, values, first_id, output.span().first(found));
  }
};

template <class T>
Result run_for(const Params& params, const ScanCase& c) {
  const std::span<const T> values = column_of(params).values<T>();
  const RangeScan<T> range{0, static_cast<T>(c.high)};
  std::vector<Part<T>> parts(params.threads());
  run_team(params.threads(), [&](Worker& worker) {
    Part<T>& part = parts[worker.id()];
    const Range mine = worker.share(values.size(), word_values);
    part.values = mine.of(values);
    part.first_id = mine.begin;
    part.expected = expected_count(range, part.values);
  });
  for (Part<T>& part : parts) part.allocate(c.output);

  Result result = time_passes(params, [&](Worker& worker) { parts[worker.id()].scan(range, c); });

  run_team(params.threads(), [&](Worker& worker) { parts[worker.id()].check(range, c.output); });
  result.answer = 0;
  for (const Part<T>& part : parts) *result.answer += part.found;
  result.proofs["selects"] = std::to_string(c.high + 1) + "/" + std::to_string(pow2(c.bits));
  if (c.tuned && c.output == OutputKind::row_ids)
    result.proofs["vbmi2"] = can_compress() ? "yes" : "no";
  return result;
}

const Registration range("scan/range", {range_needs, run_range});

}  // namespace

Needs range_needs(const Params& params) {
  const ScanCase c = case_of(params);
  const std::uint64_t matches = (c.values / pow2(c.bits) + 1) * (c.high + 1);
  if (c.output == OutputKind::row_ids) return column_needs(params, matches * sizeof(std::uint64_t));
  return column_needs(params, c.output == OutputKind::bitmap ? c.values / 8 : 0);
}

Result run_range(const Params& params) {
  const ScanCase c = case_of(params);
  return c.bits == 8 ? run_for<std::uint8_t>(params, c) : run_for<std::uint16_t>(params, c);
}

}  // namespace sgxbench::scan
