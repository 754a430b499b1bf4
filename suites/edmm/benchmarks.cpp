// The radix join, writing its matches to memory that is ready or that it must ask for.
#include "join/join_case.hpp"

namespace sgxbench::edmm {
namespace {

using join::OutputKind;

// The SDK can fall back to a static heap in silence, and a heap can reuse what it has freed.
void require_growth(const Timing& timing, std::uint64_t matches) {
  const std::uint64_t output_pages = matches * sizeof(join::Match) / platform::page_bytes;
  if (timing.pages_added >= output_pages / 2) return;
  throw Failed("the enclave did not grow as it should: " + std::to_string(timing.pages_added) +
               " pages were added on the clock, for " + std::to_string(output_pages) +
               " of output");
}

join::JoinCase case_of(const Params& params) {
  const auto output = params.choice<OutputKind>(
      "output_memory",
      {{"preallocated", OutputKind::preallocated}, {"growing", OutputKind::growing}});
  const bool output_grows = output == OutputKind::growing;
  if (output_grows && params.text("pages") != "4k") {
    throw Invalid("pages='" + params.text("pages") +
                  "' cannot be given to output that grows 16 KiB at a time");
  }
  if (output_grows && platform::data_is_apart()) {
    throw Skipped("output that grows comes from the enclave's heap, so it cannot be outside");
  }
  const bool heap_grows = params.choice<bool>("heap", {{"static", false}, {"growing", true}});
  join::JoinCase join_case = join::rho_case({.variant = join::variant_of(params)}, output);
  join_case.finish = [=](const Timing& timing, Result& result) {
    if (heap_grows && output_grows) require_growth(timing, result.answer.value_or(0));
    result.metrics.emplace_back("pages_added", timing.pages_added);
  };
  return join_case;
}

const Registration registration("edmm/join", join::join_benchmark<case_of>());

}  // namespace
}  // namespace sgxbench::edmm
