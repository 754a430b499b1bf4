// All that a benchmark may ask of the place where it runs. native/ implements it with Linux, and
// enclave/trusted/ with the SGX SDK, so the same source runs in every setting.
#pragma once

#include <emmintrin.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "harness/counts.hpp"

namespace sgxbench::platform {

inline constexpr std::size_t page_bytes = 4096;

// Data is what a kernel reads and writes in bulk. A setting may keep it apart from the rest.
// The memory is page-aligned, zeroed and resident. Throws std::bad_alloc.
void* allocate_data(std::size_t bytes);
void release_data(void* data, std::size_t bytes) noexcept;

// Whether data is in another kind of memory than what `new` gives.
bool data_is_apart();

// Counts the pages that this process or enclave has been given on demand, since it started.
std::uint64_t pages_added();

// Calls `body(context, thread)` on that many pinned threads at once, and waits for them.
using ThreadBody = void (*)(void* context, unsigned thread) noexcept;
void run_threads(unsigned threads, ThreadBody body, void* context);

// The platform's ordinary sleeping mutex.
class Mutex {
 public:
  Mutex();
  ~Mutex();
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

  void lock();
  void unlock();

 private:
  struct State;
  State* state_;
};

// How often a Mutex has left the enclave so far, to sleep or to wake a sleeper. Natively, nothing.
std::optional<std::uint64_t> mutex_exits();

// RDTSCP waits for earlier instructions, and the fence holds later ones back.
inline std::uint64_t ticks() {
  unsigned cpu = 0;
  const std::uint64_t now = __builtin_ia32_rdtscp(&cpu);
  _mm_lfence();
  return now;
}

double ticks_per_second();

// The calling thread's hardware counters, for harness/counting.hpp. One that the host cannot give
// is no error: its count has a gap.
void open_counters() noexcept;
void start_counters() noexcept;
Counts stop_counters();
void close_counters() noexcept;

// Ice Lake has it, and the level avx512 does not ask for it. An enclave cannot ask the CPU.
bool has_vbmi2();

// Input files, read off the clock. Both throw Invalid with the cause.
std::uint64_t file_bytes(const std::string& path);
void read_file(const std::string& path, std::span<std::byte> into);

}  // namespace sgxbench::platform
