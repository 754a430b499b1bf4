// scan/bandwidth: the ceiling against which scans and joins are held.
#include <algorithm>
#include <vector>

#include "scan/bandwidth.hpp"
#include "scan/column.hpp"

namespace sgxbench::scan {
namespace {

enum class Access : std::uint8_t { read, copy, write };

Access access_of(const Params& params) {
  return params.choice<Access>(
      "access", {{"read", Access::read}, {"copy", Access::copy}, {"write", Access::write}});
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

Result time_write(const Params& params) {
  constexpr std::uint8_t value = 0xa5;
  Buffer<std::uint8_t> bytes(params.number("bytes", 0, max_bytes));
  Result result = time_passes(params, [&](Worker& worker) {
    fill_streaming(worker.share(bytes.size(), cache_line_bytes).of(bytes.span()), value);
  });
  std::uint8_t wrong_bits = 0;
  for (const std::uint8_t byte : bytes.span()) wrong_bits |= byte ^ value;
  if (wrong_bits != 0) throw WrongAnswer("a byte is not the one that was written");
  return result;
}

// A write has no use for the column, but counts it, since the last case may have left it cached.
Needs needs(const Params& params) {
  const bool writes = access_of(params) != Access::read;
  return column_needs(params, writes ? params.number("bytes", 0, max_bytes) : 0);
}

Result run(const Params& params) {
  const Access access = access_of(params);
  if (access == Access::write) return time_write(params);
  return access == Access::copy ? time_copy(params, column_of(params))
                                : time_read(params, column_of(params));
}

const Registration bandwidth("scan/bandwidth", {needs, run});

}  // namespace
}  // namespace sgxbench::scan
