#include <gtest/gtest.h>
#include <sched.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "harness/linux/memory.hpp"
#include "harness/linux/threads.hpp"
#include "harness/platform.hpp"

// In place of mmap, since the address sanitizer sees the bounds only of what is on the heap.
void* sgxbench::os::map_pages(std::size_t bytes) {
  void* pages = nullptr;
  if (posix_memalign(&pages, platform::page_bytes, bytes) != 0) throw std::bad_alloc();
  return std::memset(pages, 0, bytes);
}

void sgxbench::os::unmap_pages(void* pages, std::size_t /*bytes*/) noexcept { std::free(pages); }

int main(int argc, char** argv) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  sgxbench::os::use_cpus(cpus);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
