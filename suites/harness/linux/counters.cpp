// collector/sgxbench/running/_counting.py counts the same events in a command, and gives the same
// reasons.
#include "harness/linux/counters.hpp"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

namespace sgxbench::os {
namespace {

struct Event {
  std::uint32_t type;
  std::uint64_t config;
  bool never_zero = false;
  int file = -1;
  int error = 0;
};

// In the order of counter_names. They are not a group, so one that finds no room spoils no other.
thread_local std::array<Event, counter_names.size()> events{{
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, true},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, true},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_READ << 8 |
                             PERF_COUNT_HW_CACHE_RESULT_MISS << 16},
}};

int paranoia() {
  int level = 0;
  std::ifstream("/proc/sys/kernel/perf_event_paranoid") >> level;
  return level;
}

std::string why_refused(int error) {
  if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP || error == EINVAL) {
    return "this CPU offers no such counter: in a virtual machine, turn on the virtual PMU";
  }
  if (const int level = error == EACCES ? paranoia() : 0; level > 2) {
    return "kernel.perf_event_paranoid is " + std::to_string(level) + ": set it to 2 with sysctl";
  }
  if (error == EACCES || error == EPERM) {
    return "a seccomp filter or a security module forbids perf_event_open: "
           "give a container --cap-add PERFMON, or run outside it";
  }
  if (error == ENOSYS) {
    return "there is no perf_event_open here: "
           "run outside the sandbox, on a kernel with CONFIG_PERF_EVENTS";
  }
  if (error == EMFILE) return "the counters need more open files than are allowed: raise ulimit -n";
  return "perf_event_open failed: " + std::generic_category().message(error);
}

Count count_of(const Event& event) {
  if (event.file < 0) return {0, why_refused(event.error)};
  struct {
    std::uint64_t value, enabled, running;
  } reading{};
  if (read(event.file, &reading, sizeof reading) != sizeof reading || reading.enabled == 0) {
    return {0, "the counter never started"};
  }
  if (reading.running < reading.enabled) {
    return {0,
            "the counter was off for some of the time: stop other profilers, turn off "
            "kernel.nmi_watchdog, and on a hybrid CPU keep to the performance cores"};
  }
  if (reading.value == 0 && event.never_zero) {
    return {0, "the counter ran and saw nothing: in a virtual machine, check the virtual PMU"};
  }
  return {reading.value, {}};
}

void tell_all(unsigned long request) noexcept {
  for (const Event& event : events) {
    if (event.file >= 0) ioctl(event.file, request, 0);
  }
}

}  // namespace

void open_counters() noexcept {
  close_counters();
  for (Event& event : events) {
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = event.type;
    attributes.config = event.config;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.disabled = 1;
    attributes.exclude_kernel = 1;
    attributes.exclude_hv = 1;
    constexpr long this_thread = 0;
    constexpr long any_cpu = -1;
    constexpr long no_group = -1;
    event.file = static_cast<int>(syscall(SYS_perf_event_open, &attributes, this_thread, any_cpu,
                                          no_group, PERF_FLAG_FD_CLOEXEC));
    event.error = errno;
  }
}

void start_counters() noexcept { tell_all(PERF_EVENT_IOC_ENABLE); }

Counts stop_counters() {
  tell_all(PERF_EVENT_IOC_DISABLE);
  Counts counts;
  for (std::size_t i = 0; i < events.size(); ++i) counts[counter_names[i]] = count_of(events[i]);
  return counts;
}

void close_counters() noexcept {
  for (Event& event : events) {
    if (event.file >= 0) close(std::exchange(event.file, -1));
  }
}

std::string why_unseen(const std::function<void(std::uint64_t)>& spin,
                       const std::string& if_unseen) {
  // A round takes several instructions. Getting into an enclave and out takes a few thousand.
  constexpr std::uint64_t rounds = 1 << 20;
  constexpr std::uint64_t least_seen = 1 << 16;
  struct Closer {
    ~Closer() { close_counters(); }
  } const closer;
  open_counters();
  start_counters();
  spin(rounds);
  const Count instructions = stop_counters().at("instructions");
  return instructions.gap.empty() && instructions.value < least_seen ? if_unseen : instructions.gap;
}

}  // namespace sgxbench::os
