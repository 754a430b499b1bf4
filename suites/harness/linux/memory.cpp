#include "harness/linux/memory.hpp"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <new>
#include <string>
#include <system_error>

#include "harness/bits.hpp"
#include "harness/linux/threads.hpp"
#include "harness/platform.hpp"

namespace sgxbench::os {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
constexpr unsigned max_nodes = 1024;

Placement current;

std::string last_error() { return std::generic_category().message(errno); }

[[noreturn]] void refuse_numa(const std::string& what) {
  const bool forbidden = errno == EPERM;
  throw Skipped("cannot " + what + ": " + last_error() +
                (forbidden ? "; a container needs the capability SYS_NICE" : ""));
}

void bind_to(std::optional<unsigned> node) {
  std::array<std::uint64_t, max_nodes / 64> mask{};
  if (node) mask.at(*node / 64) = pow2(*node % 64);
  // The kernel reads one bit fewer than it is told.
  if (syscall(SYS_set_mempolicy, node ? MPOL_BIND : MPOL_DEFAULT, mask.data(), max_nodes + 1) !=
      0) {
    refuse_numa("place memory on node " + std::to_string(node.value_or(0)));
  }
}

// One page in 512 is asked. move_pages could ask for all, but containers refuse it.
void confirm_node(char* pages, std::size_t bytes, unsigned wanted) {
  for (std::size_t offset = 0; offset < bytes; offset += huge_page_bytes) {
    int node = -1;
    if (syscall(SYS_get_mempolicy, &node, nullptr, 0, pages + offset, MPOL_F_NODE | MPOL_F_ADDR) !=
        0) {
      refuse_numa("read back the node of a page");
    }
    if (node != static_cast<int>(wanted)) {
      throw Skipped("memory meant for node " + std::to_string(wanted) + " is on node " +
                    std::to_string(node));
    }
  }
}

std::size_t bytes_on_huge_pages() {
  std::ifstream rollup("/proc/self/smaps_rollup");
  std::size_t kibibytes = 0;
  for (std::string word; rollup >> word;) {
    if (word == "AnonHugePages:") rollup >> kibibytes;
  }
  return kibibytes << 10;
}

void touch(char* pages, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes; offset += platform::page_bytes) {
    *static_cast<volatile char*>(pages + offset) = 0;
  }
}

char* map(std::size_t bytes, int flags) {
  void* pages =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(pages);
}

// Only whole, aligned 2 MiB ranges can be huge pages, so the rest of a buffer stays small.
char* map_huge(std::size_t bytes) {
  char* const spare = map(bytes + huge_page_bytes, 0);
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(spare) % huge_page_bytes;
  char* const pages = spare + lead;
  if (lead != 0) munmap(spare, lead);
  munmap(pages + bytes, huge_page_bytes - lead);
  madvise(pages, bytes, MADV_HUGEPAGE);

  const std::size_t before = bytes_on_huge_pages();
  touch(pages, bytes);
  const std::size_t wanted = bytes / huge_page_bytes * huge_page_bytes;
  if (bytes_on_huge_pages() < before + wanted / 10 * 9) {
    munmap(pages, bytes);
    throw Skipped(
        "the kernel gave huge pages for less than 90% of a buffer: they are off in "
        "/sys/kernel/mm/transparent_hugepage/enabled, or memory is fragmented");
  }
  return pages;
}

}  // namespace

Placement placement_of(const Params& params) {
  Placement placement;
  if (params.has("pages")) {
    placement.huge_pages = params.choice<bool>("pages", {{"4k", false}, {"huge", true}});
  }
  if (params.has("memory_node")) placement.node = params.small("memory_node", 0, max_nodes - 1);
  return placement;
}

bool use_placement(const Placement& placement) {
  // For the whole process, so that it also holds for malloc, whatever the host's own policy.
  const int small_only = placement.huge_pages ? 0 : 1;
  if (prctl(PR_SET_THP_DISABLE, small_only, 0, 0, 0) != 0) {
    throw Skipped("cannot choose the page size: " + last_error());
  }
  if (placement.node != current.node) bind_to(placement.node);
  return std::exchange(current, placement) != placement;
}

void* map_pages(std::size_t bytes) {
  bytes = ceil_div(bytes, platform::page_bytes) * platform::page_bytes;
  const bool huge = current.huge_pages && bytes >= huge_page_bytes;
  char* const pages = huge ? map_huge(bytes) : map(bytes, MAP_POPULATE);
  try {
    if (current.node) confirm_node(pages, bytes, *current.node);
  } catch (...) {
    unmap_pages(pages, bytes);
    throw;
  }
  return pages;
}

void unmap_pages(void* pages, std::size_t bytes) noexcept { munmap(pages, bytes); }

Proofs placement_proofs() {
  const bool small_only = prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1;
  Proofs proofs{{"pages", small_only ? "4k" : "huge-in-buffers-from-2MiB"}};
  if (current.node) {
    proofs["memory_node"] = std::to_string(*current.node);
    std::string& nodes = proofs["thread_nodes"];
    for (const unsigned node : nodes_of_threads()) {
      nodes += (nodes.empty() ? "" : "+") + std::to_string(node);
    }
  }
  return proofs;
}

}  // namespace sgxbench::os
