// The radix join, writing its matches to memory that is ready or that it must ask for.
#include "join/join_case.hpp"

namespace sgxbench::edmm {
namespace {

using join::OutputKind;

join::JoinCase case_of(const Params& params) {
  const auto output = params.choice<OutputKind>(
      "output_memory",
      {{"preallocated", OutputKind::preallocated}, {"growing", OutputKind::growing}});
  if (output == OutputKind::growing && params.text("pages") != "4k") {
    throw Invalid("pages='" + params.text("pages") +
                  "' cannot be given to output that grows 16 KiB at a time");
  }
  return join::rho_case({.variant = join::variant_of(params)}, output);
}

const Registration registration("edmm/join", join::join_benchmark<case_of>());

}  // namespace
}  // namespace sgxbench::edmm
