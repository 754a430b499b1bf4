#include "harness/linux/threads.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <future>
#include <set>
#include <string>
#include <thread>

#include "harness/refusal.hpp"

namespace sgxbench::os {
namespace {

std::vector<unsigned> cpus_in_use;
std::vector<unsigned> nodes_in_use;

}  // namespace

void pin_to(unsigned cpu) {
  std::vector<cpu_set_t> set(cpu / CPU_SETSIZE + 1);
  const std::size_t bytes = set.size() * sizeof(cpu_set_t);
  CPU_SET_S(cpu, bytes, set.data());
  if (sched_setaffinity(0, bytes, set.data()) != 0) {
    throw Skipped("this process may not run on CPU " + std::to_string(cpu));
  }
}

void use_cpus(std::vector<unsigned> cpus) {
  std::set<unsigned> nodes;
  for (const unsigned cpu : cpus) {
    pin_to(cpu);
    unsigned node = 0;
    if (syscall(SYS_getcpu, nullptr, &node, nullptr) == 0) nodes.insert(node);
  }
  pin_to(cpus.front());
  cpus_in_use = std::move(cpus);
  nodes_in_use.assign(nodes.begin(), nodes.end());
}

std::vector<unsigned> nodes_of_threads() { return nodes_in_use; }

void run_pinned(unsigned threads, const std::function<void(unsigned)>& body) {
  std::promise<bool> all_started;
  const std::shared_future<bool> go = all_started.get_future().share();
  std::vector<std::jthread> others;
  try {
    // A thread inherits its creator's affinity, so it never runs anywhere but on its own CPU.
    for (unsigned thread = 1; thread < threads; ++thread) {
      pin_to(cpus_in_use.at(thread % cpus_in_use.size()));
      others.emplace_back([&body, go, thread] {
        if (go.get()) body(thread);
      });
    }
    pin_to(cpus_in_use.at(0));
  } catch (...) {
    all_started.set_value(false);
    throw;
  }
  all_started.set_value(true);
  body(0);
}

}  // namespace sgxbench::os
