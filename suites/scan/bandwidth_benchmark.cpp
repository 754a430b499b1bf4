// scan/bandwidth: the ceiling against which scans and joins are held.
#include <algorithm>
#include <vector>

#include "scan/bandwidth.hpp"
#include "scan/column.hpp"

namespace sgxbench::scan {
namespace {

bool copies(const Params& params) {
  return params.choice<bool>("access", {{"read", false}, {"copy", true}});
}

Result time_read(const Params& params, const Column& column) {
  struct alignas(cache_line_bytes) Sum {
    std::uint64_t value = 0;
  };
  const auto bytes = column.values<std::uint8_t>();
  std::vector<Sum> sums(params.threads());
  Result result = time_passes(params, [&](Worker& worker) {
    sums[worker.id()].value = sum_words(worker.share(bytes.size(), cache_line_bytes).of(bytes));
  });
  std::uint64_t total = 0;
  for (const Sum& sum : sums) total += sum.value;
  check_answer("the sum of the column", total, column.word_sum);
  return result;
}

Result time_copy(const Params& params, const Column& column) {
  const auto bytes = column.values<std::uint8_t>();
  Buffer<std::uint8_t> copy(bytes.size());
  Result result = time_passes(params, [&](Worker& worker) {
    const Range mine = worker.share(bytes.size(), cache_line_bytes);
    copy_streaming(mine.of(bytes), mine.of(copy.span()).data());
  });
  if (!std::equal(bytes.begin(), bytes.end(), copy.data()))
    throw WrongAnswer("the copy differs from the column");
  return result;
}

Needs needs(const Params& params) {
  return column_needs(params, copies(params) ? params.number("bytes", 0, max_bytes) : 0);
}

Result run(const Params& params) {
  return copies(params) ? time_copy(params, column_of(params))
                        : time_read(params, column_of(params));
}

const Registration bandwidth("scan/bandwidth", {needs, run});

}  // namespace
}  // namespace sgxbench::scan
