// The five joins as benchmarks.
#include "join/join_case.hpp"

namespace sgxbench::join {
namespace {

OutputKind output_of(const Params& params) {
  return params.choice<OutputKind>(
      "output", {{"count", OutputKind::count}, {"materialised", OutputKind::preallocated}});
}

JoinCase rho_of(const Params& params) {
  const RhoOptions options{variant_of(params), params.small("passes", 1, 2),
                           params.small("radix_bits", 0, 18)};
  if (options.variant == Variant::tuned && options.passes != RhoOptions().passes) {
    throw Invalid("passes='" + params.text("passes") +
                  "' is for naive and unrolled: tuned chooses its own");
  }
  return rho_case(options, output_of(params));
}

JoinCase pht_of(const Params& params) {
  const Variant variant = variant_of(params);
  return {[variant](const Join& join) { return pht(join, variant); },
          [variant](const Size& size) { return pht_bytes(size, variant); }, 25, output_of(params)};
}

JoinCase mway_of(const Params& params) { return {mway, mway_bytes, 100, output_of(params)}; }

JoinCase inl_of(const Params& params) {
  const auto index = params.choice<Index>(
      "index", {{"existing", Index::existing}, {"on-the-clock", Index::on_the_clock}});
  return {[index](const Join& join) { return inl(join, index); }, inl_bytes, 120,
          output_of(params)};
}

JoinCase crkjoin_of(const Params& params) {
  const auto partitions = params.choice<Partitions>(
      "partitions",
      {{"cache-sized", Partitions::cache_sized}, {"one-a-thread", Partitions::one_a_thread}});
  return {[partitions](const Join& join) { return crkjoin(join, partitions); },
          [partitions](const Size& size) { return crkjoin_bytes(size, partitions); }, 60,
          output_of(params)};
}

const Registration registrations[] = {
    {"join/rho", join_benchmark<rho_of>()},         {"join/pht", join_benchmark<pht_of>()},
    {"join/mway", join_benchmark<mway_of>()},       {"join/inl", join_benchmark<inl_of>()},
    {"join/crkjoin", join_benchmark<crkjoin_of>()},
};

}  // namespace
}  // namespace sgxbench::join
