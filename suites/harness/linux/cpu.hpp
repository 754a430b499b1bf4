// What the CPU can do, and the state that it is in.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sgxbench::os {

// The instruction-set levels that this CPU and OS can run, lowest first.
std::vector<std::string> runnable_levels();

bool has_vbmi2();

// The CPUID registers that describe SGX, named by leaf (in hex), subleaf and register, as in
// "12.0.eax". Leaves that this CPU lacks are left out.
std::map<std::string, std::uint32_t> sgx_cpuid();

// Timed once against the kernel's raw clock, which no time service adjusts.
double tsc_hz();

// Sets speculative store bypass disable for this thread and those that it starts, and reads
// it back. Throws Skipped if the state is not ours to choose.
void set_ssbd(bool on);

}  // namespace sgxbench::os
