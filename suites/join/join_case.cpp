#include "join/join_case.hpp"

#include <algorithm>

#include "harness/input_cache.hpp"
#include "join/inputs.hpp"

namespace sgxbench::join {

Variant variant_of(const Params& params) {
  return params.choice<Variant>(
      "variant",
      {{"naive", Variant::naive}, {"unrolled", Variant::unrolled}, {"tuned", Variant::tuned}});
}

JoinCase rho_case(const RhoOptions& options, OutputKind output) {
  return {[options](const Join& join) { return rho(join, options); },
          [options](const Size& size) { return rho_bytes(size, options); },
          options.variant == Variant::tuned ? 8.0 : 20.0, output};
}

Needs join_needs(const Params& params, const JoinCase& join_case) {
  const InputSpec spec = InputSpec::from(params);
  const Size size{spec.build_rows, spec.probe_rows, params.threads(),
                  !spec.sparse && !spec.from_files()};
  // Files may have more matches than probe rows. run_join sees to that, once it knows.
  const std::uint64_t working =
      join_case.bytes(size) + Output::bytes(join_case.output, size.threads, size.probe_rows);
  const std::uint64_t sorting = spec.from_files() ? size.input_bytes() : 0;

  const double giga_rows = static_cast<double>(spec.rows()) * 1e-9;
  const double drawing = spec.skew > 0 ? 50.0 / size.threads : 0;
  const double writing = join_case.output == OutputKind::count ? 0 : 10;
  Needs needs{size.input_bytes() + std::max(working, sorting),
              spec.name(),
              giga_rows * (spec.from_files() ? 100 : 8 + drawing),
              giga_rows * (4 + (join_case.nanoseconds_a_row + writing) / size.threads),
              {}};
  if (spec.from_files())
    needs.resolved = {{"build_rows", spec.build_rows}, {"probe_rows", spec.probe_rows}};
  return needs;
}

Result run_join(const Params& params, const JoinCase& join_case) {
  const InputSpec spec = InputSpec::from(params);
  const unsigned threads = params.threads();
  const Inputs& inputs = cached_inputs(spec.name(), [&] { return make_inputs(spec, threads); });
  const std::uint64_t matches = inputs.expected.matches;
  if (join_case.output != OutputKind::count && matches > spec.probe_rows) {
    const std::uint64_t beyond_plan =
        Output::bytes(join_case.output, 0, std::min(matches - spec.probe_rows, max_bytes));
    if (beyond_plan > params.number("spare_bytes")) {
      throw Invalid("the inputs have " + std::to_string(matches) +
                    " matching pairs, which do not fit in memory: count them instead");
    }
  }

  Output output(join_case.output, threads, matches);
  const Timing timing = join_case.run({inputs.build.span(), inputs.probe.span(), threads, &output});
  output.check(inputs.expected);

  Result result = timed_result(timing, spec.rows());
  result.answer = matches;
  if (join_case.finish) join_case.finish(timing, result);
  return result;
}

}  // namespace sgxbench::join
