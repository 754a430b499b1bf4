// The driver and the platform of a machine with one thread and no OS. Its files follow the program
// in memory, each as a line with its name, a line with its size, and its bytes.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "harness/benchmark.hpp"
#include "harness/reply.hpp"

extern "C" const char _end[];

extern "C" void report_exception(unsigned vector, const void* at) {
  std::printf("\nexception %u at %p\n", vector, at);
  std::fflush(stdout);
}

namespace sgxbench {
namespace {

std::string_view file(const std::string& path) {
  for (const char* name = _end; *name != '\0';) {
    const char* const name_end = std::strchr(name, '\n');
    char* size_end = nullptr;
    const std::size_t size = std::strtoull(name_end + 1, &size_end, 10);
    if (std::string_view(name, name_end) == path) return {size_end + 1, size};
    name = size_end + 1 + size;
  }
  throw Invalid("the disk has no file '" + path + "'");
}

}  // namespace

namespace platform {

void* allocate_data(std::size_t bytes) {
  const std::size_t whole = ceil_div(bytes, page_bytes) * page_bytes;
  void* const data = std::aligned_alloc(page_bytes, whole);
  if (data == nullptr) throw std::bad_alloc();
  return std::memset(data, 0, whole);
}

void release_data(void* data, std::size_t /*bytes*/) noexcept { std::free(data); }

bool data_is_apart() { return false; }

std::uint64_t pages_added() { return 0; }

void run_threads(unsigned threads, ThreadBody body, void* context) {
  if (threads != 1) throw Skipped("the emulated machine has one thread");
  body(context, 0);
}

Mutex::Mutex() : state_(nullptr) {}
Mutex::~Mutex() = default;
void Mutex::lock() {}
void Mutex::unlock() {}

std::optional<std::uint64_t> mutex_exits() { return std::nullopt; }

// Emulated times mean nothing, and no test reads them.
double ticks_per_second() { return 1; }

void open_counters() noexcept {}
void start_counters() noexcept {}
Counts stop_counters() { throw Skipped("the emulated machine has no counters"); }
void close_counters() noexcept {}

bool has_vbmi2() { return __builtin_cpu_supports("avx512vbmi2") != 0; }

std::uint64_t file_bytes(const std::string& path) { return file(path).size(); }

void read_file(const std::string& path, std::span<std::byte> into) {
  if (file(path).size() < into.size()) throw Invalid("'" + path + "' is too short");
  std::memcpy(into.data(), file(path).data(), into.size());
}

}  // namespace platform

// The linker puts this in place of scan::time_passes, which would go over a small column until it
// had read 256 MB.
extern "C" Result one_pass(const Params& params, const std::function<void(Worker&)>& pass) {
  return timed_result(run_team(params.threads(), pass), 0);
}

}  // namespace sgxbench

int main() {
  using namespace sgxbench;
  for (std::string_view rest = file("requests"); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(line.size() + 1);
    const std::string reply =
        or_refusal([&] { return reply_to(parse_request(line), [] { return Proofs{}; }); });
    std::printf("\n%s\n", reply.c_str());
    std::fflush(stdout);
  }
}
