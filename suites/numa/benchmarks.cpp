// The scan and the radix join once more. A kernel cannot place anything from inside an enclave,
// so the driver does it, from the parameters memory_node and thread_nodes, and reads it back.
#include "join/join_case.hpp"
#include "scan/range_benchmark.hpp"

namespace sgxbench::numa {
namespace {

join::JoinCase join_of(const Params& params) {
  return join::rho_case({.variant = join::variant_of(params)}, join::OutputKind::count);
}

const Registration registrations[] = {
    {"numa/scan", {scan::range_needs, scan::run_range}},
    {"numa/join", join::join_benchmark<join_of>()},
};

}  // namespace
}  // namespace sgxbench::numa
