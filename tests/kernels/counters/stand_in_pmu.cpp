// Preloaded, it gives a host a PMU: it turns each hardware event into a software one, which the
// real kernel then counts. Cycles and instructions become nanoseconds on a CPU, and both kinds of
// misses become page faults.
//
// PMU_core_cycles, PMU_tlb_misses and so on change one event. A number is the errno that refuses
// it. With `shared` it counts on the CPU PMU_CPU alone, so that elsewhere it is enabled and not
// running. With `blind` it runs and sees nothing, and with `faults` it counts page faults.
// PMU_PARANOID names a file that is read in place of the kernel's perf_event_paranoid.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

namespace {

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

// Not through the C library, whose thread-local state a simulated enclave replaces.
long call_kernel(long number, const long (&words)[6]) {
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  register long sixth asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  if (number >= 0 || number < -4095) return number;
  errno = static_cast<int>(-number);
  return -1;
}

const char* variable_of(const perf_event_attr& event) {
  if (event.type == PERF_TYPE_HARDWARE) {
    if (event.config == PERF_COUNT_HW_CPU_CYCLES) return "PMU_core_cycles";
    if (event.config == PERF_COUNT_HW_INSTRUCTIONS) return "PMU_instructions";
    if (event.config == PERF_COUNT_HW_CACHE_MISSES) return "PMU_cache_misses";
  }
  const unsigned load_misses = PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_READ << 8 |
                               PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
  if (event.type == PERF_TYPE_HW_CACHE && event.config == load_misses) return "PMU_tlb_misses";
  std::abort();
}

const char* redirected(const char* path) {
  const char* const other = std::getenv("PMU_PARANOID");
  return other && std::strcmp(path, "/proc/sys/kernel/perf_event_paranoid") == 0 ? other : path;
}

}  // namespace

extern "C" long syscall(long number, ...) {
  long words[6];
  va_list list;
  va_start(list, number);
  for (long& word : words) word = va_arg(list, long);
  va_end(list);

  perf_event_attr event{};
  const auto* const asked = reinterpret_cast<const perf_event_attr*>(words[0]);
  if (number == SYS_perf_event_open && asked->type != PERF_TYPE_SOFTWARE) {
    std::memcpy(&event, asked, asked->size);
    const char* const variable = variable_of(event);
    const char* const change = std::getenv(variable) ? std::getenv(variable) : "";
    // Root may count the kernel, and a user at perf_event_paranoid 2 may not.
    if (const int error = event.exclude_kernel ? std::atoi(change) : EACCES) {
      errno = error;
      return -1;
    }
    event.type = PERF_TYPE_SOFTWARE;
    event.config =
        std::strstr(variable, "misses") ? PERF_COUNT_SW_PAGE_FAULTS : PERF_COUNT_SW_TASK_CLOCK;
    if (std::strcmp(change, "faults") == 0) event.config = PERF_COUNT_SW_PAGE_FAULTS;
    if (std::strcmp(change, "blind") == 0) event.config = PERF_COUNT_SW_DUMMY;
    if (std::strcmp(change, "shared") == 0) words[2] = std::atoi(std::getenv("PMU_CPU"));
    words[0] = reinterpret_cast<long>(&event);
  }
  return call_kernel(number, words);
}

// Python opens a file with the first, and C++ with the second.
extern "C" int open64(const char* path, int flags, unsigned mode) {
  return real<int(const char*, int, ...)>("open64")(redirected(path), flags, mode);
}

extern "C" void* fopen64(const char* path, const char* mode) {
  return real<void*(const char*, const char*)>("fopen64")(redirected(path), mode);
}
