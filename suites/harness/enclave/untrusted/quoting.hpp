// Intel's DCAP libraries, which are loaded only when asked for, so that the build needs none.
#pragma once

#include "harness/enclave/untrusted/enclave.hpp"
#include "harness/reply.hpp"
#include "harness/request.hpp"

namespace sgxbench::untrusted {

// The enclave's `quote` over the parameter `report_data`. Both are hexadecimal.
Proofs quote(const Enclave& enclave, const Params& params);

// What the host's PCCS holds for the parameters `fmspc` and `ca`, each part in hexadecimal.
Proofs collateral(const Params& params);

}  // namespace sgxbench::untrusted
