// Pinned operating-system threads. An enclave's threads are these too, before they enter it.
#pragma once

#include <functional>
#include <vector>

namespace sgxbench::os {

inline constexpr unsigned max_cpu = 65535;

void pin_to(unsigned cpu);

// Thread i will run on cpus[i], wrapping around. Pins the caller, which is thread 0.
void use_cpus(std::vector<unsigned> cpus);

// Either every thread runs `body`, or none does and this throws.
void run_pinned(unsigned threads, const std::function<void(unsigned)>& body);

// The NUMA node of each CPU in use, as the kernel reports it from that CPU, without repeats.
std::vector<unsigned> nodes_of_threads();

}  // namespace sgxbench::os
