#include "tpch/query.hpp"

#include <cmath>

#include "join/chain_table.hpp"

namespace sgxbench::tpch {

// Rows pass a filter in groups, such as one customer's, which widens the spread a few times.
std::uint64_t at_most(double mean_rows) {
  return static_cast<std::uint64_t>(1.01 * mean_rows + 30 * std::sqrt(mean_rows)) + 2 * word_rows;
}

// Beyond 600, lineitem's rows and keys come close to 32 bits.
double scale_of(const Params& params) { return params.real("scale", 0.001, 600); }

std::string inputs_name(const char* query, const Params& params) {
  return std::string(query) + " scale=" + params.text("scale");
}

Needs query_needs(const char* query, const Params& params, const Bounds& bounds) {
  const unsigned threads = params.threads();
  const join::RhoOptions options{join::variant_of(params)};
  const std::uint64_t bitmap_bytes =
      Selection::words_for(at_most(line_rows * scale_of(params))) * sizeof(Word);
  std::uint64_t working = bitmap_bytes;
  std::uint64_t joined_rows = 0;
  // A sum, since the gap that one join leaves in an enclave's heap may not fit the next.
  for (const JoinRows& rows : bounds.joins) {
    const join::Size size{rows.build, rows.probe, threads, false};
    // Order keys leave three partitions in four empty, so every thread's table may grow.
    working += size.input_bytes() + join::rho_bytes(size, options) +
               join::ChainTable::bytes(rows.build) +
               join::Output::bytes(join::OutputKind::preallocated, threads, rows.matches);
    if (options.variant == join::Variant::tuned) working += KeyFilter::bytes(rows.build);
    joined_rows += rows.build + rows.probe;
  }
  const auto giga = [](std::uint64_t count) { return static_cast<double>(count) * 1e-9; };
  return {
      bounds.column_bytes + working,
      inputs_name(query, params),
      1.5 * giga(bounds.column_bytes),
      0.4 * giga(working) + (0.2 * giga(bounds.column_bytes) + 20 * giga(joined_rows)) / threads,
      {}};
}

}  // namespace sgxbench::tpch
