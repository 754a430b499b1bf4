// The platform of the settings plain and ssbd: an ordinary Linux process.
#include "harness/platform.hpp"

#include <sys/resource.h>

#include <mutex>

#include "harness/linux/counters.hpp"
#include "harness/linux/cpu.hpp"
#include "harness/linux/files.hpp"
#include "harness/linux/memory.hpp"
#include "harness/linux/threads.hpp"

namespace sgxbench::platform {

void* allocate_data(std::size_t bytes) { return os::map_pages(bytes); }

void release_data(void* data, std::size_t bytes) noexcept { os::unmap_pages(data, bytes); }

bool data_is_apart() { return false; }

std::uint64_t pages_added() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_minflt);
}

void run_threads(unsigned threads, ThreadBody body, void* context) {
  os::run_pinned(threads, [&](unsigned thread) { body(context, thread); });
}

struct Mutex::State {
  std::mutex mutex;
};

Mutex::Mutex() : state_(new State) {}
Mutex::~Mutex() { delete state_; }
void Mutex::lock() { state_->mutex.lock(); }
void Mutex::unlock() { state_->mutex.unlock(); }

std::optional<std::uint64_t> mutex_exits() { return std::nullopt; }

double ticks_per_second() { return os::tsc_hz(); }

void open_counters() noexcept { os::open_counters(); }
void start_counters() noexcept { os::start_counters(); }
Counts stop_counters() { return os::stop_counters(); }
void close_counters() noexcept { os::close_counters(); }

bool has_vbmi2() { return os::has_vbmi2(); }

std::uint64_t file_bytes(const std::string& path) { return os::file_bytes(path); }

void read_file(const std::string& path, std::span<std::byte> into) { os::read_file(path, 0, into); }

}  // namespace sgxbench::platform
