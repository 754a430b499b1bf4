// A live pager on userfaultfd. A thread serves faults, notifications and preloads, one at a time.
#pragma once

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <exception>
#include <system_error>

#include "harness/benchmark.hpp"
#include "preload/native/frames.hpp"

namespace sgxbench::preload {

class Pager {
 public:
  static constexpr std::size_t bytes = platform::page_bytes;
  static constexpr std::size_t words = bytes / 8;

  // Each word of a page starts as the page's number.
  Pager(const Policy& policy, std::uint32_t count)
      : frames(count), policy_(policy), dfp_(policy), state_(policy.pages) {
    held_.faults = static_cast<int>(
        syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | 1 /* UFFD_USER_MODE_ONLY */));
    offered(held_.faults >= 0);
    uffdio_api api{UFFD_API, UFFD_FEATURE_PAGEFAULT_FLAG_WP, 0};
    offered(ioctl(held_.faults, UFFDIO_API, &api) == 0);
    held_.size = policy.pages * bytes;
    held_.memory =
        mmap(nullptr, held_.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    must(held_.memory != MAP_FAILED);
    madvise(held_.memory, held_.size, MADV_NOHUGEPAGE);
    uffdio_register area{
        {address(0), held_.size}, UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_WP, 0};
    offered(ioctl(held_.faults, UFFDIO_REGISTER, &area) == 0);
    must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, held_.ends.data()) == 0);
    store_.reserve(policy.pages * words);
    for (Page page = 0; page < policy.pages; ++page) store_.insert(store_.end(), words, page);
  }

  // The program's side: gives the page's last word, after any notification.
  volatile std::uint64_t& word(const Access& access) {
    State& state = state_[access.page];
    if (policy_.notifies[access.site] && !state.present) {
      Page page = access.page;
      must(send(held_.ends[0], &page, 8, MSG_NOSIGNAL) == 8 && read(held_.ends[0], &page, 8) == 8);
    }
    state.touched.store(true, std::memory_order_relaxed);
    return data(access.page)[words - 1];
  }

  // The pager's side, until `finish`. After a failure the program is let go, to see the error.
  void serve() noexcept {
    try {
      while (step()) {
      }
    } catch (...) {
      error_ = std::current_exception();
      close(std::exchange(held_.faults, -1));
      shutdown(held_.ends[1], SHUT_RDWR);
    }
  }
  void finish() const { shutdown(held_.ends[0], SHUT_WR); }

  // Asks the kernel how many pages are resident.
  void check() const {
    if (error_) std::rethrow_exception(error_);
    std::vector<unsigned char> in(policy_.pages);
    must(mincore(held_.memory, held_.size, in.data()) == 0);
    const auto found = std::ranges::count_if(in, [](unsigned char c) { return (c & 1) != 0; });
    if (static_cast<std::uint64_t>(found) > frames.resident()) {
      throw WrongAnswer("more pages are resident than the pager allows");
    }
  }

  Frames frames;
  std::uint64_t faults = 0, write_faults = 0, notifications = 0, write_backs = 0;

 private:
  static void must(bool done) {
    if (!done) throw Failed("the pager failed: " + std::generic_category().message(errno));
  }
  static void offered(bool done) {
    if (!done && (errno == EPERM || errno == ENOSYS || errno == EINVAL)) {
      throw Skipped("userfaultfd is not available (" + std::generic_category().message(errno) +
                    "): it needs Linux 5.11 with write protection, and Docker's default profile "
                    "blocks it");
    }
    must(done);
  }
  [[nodiscard]] std::uint64_t* data(Page page) const {
    return static_cast<std::uint64_t*>(held_.memory) + page * words;
  }
  [[nodiscard]] std::uint64_t address(Page page) const {
    return reinterpret_cast<std::uint64_t>(data(page));
  }

  bool step() {
    std::array<pollfd, 2> ready{{{held_.faults, POLLIN, 0}, {held_.ends[1], POLLIN, 0}}};
    if (poll(ready.data(), 2, dfp_.waiting() ? 0 : -1) < 0) {
      must(errno == EINTR);
    } else if (ready[0].revents != 0) {
      uffd_msg message{};
      if (read(held_.faults, &message, sizeof message) > 0) fault(message);
    } else if (ready[1].revents != 0) {
      Page page = 0;
      if (read(held_.ends[1], &page, 8) != 8) return false;
      ++notifications;
      if (!state_[page].present) load(page, false, false);
      must(send(held_.ends[1], &page, 8, MSG_NOSIGNAL) == 8);
    } else if (const Page page = dfp_.take(); !state_[page].present) {
      load(page, true, false);
      dfp_.review(frames.used, frames.preloads);
    }
    return true;
  }

  void fault(const uffd_msg& message) {
    const Page page = (message.arg.pagefault.address - address(0)) / bytes;
    const bool writes = (message.arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WRITE) != 0;
    if ((message.arg.pagefault.flags & UFFD_PAGEFAULT_FLAG_WP) == 0) {
      ++faults;
      dfp_.fault(page);
    } else {
      ++write_faults;
    }
    if (!state_[page].present) {
      load(page, false, writes);
    } else if (writes) {
      state_[page].dirty = true;
      protect(page, 0);
    } else {
      uffdio_range range{address(page), bytes};
      must(ioctl(held_.faults, UFFDIO_WAKE, &range) == 0);
    }
  }

  void protect(Page page, std::uint64_t mode) const {
    uffdio_writeprotect change{{address(page), bytes}, mode};
    must(ioctl(held_.faults, UFFDIO_WRITEPROTECT, &change) == 0);
  }

  void load(Page page, bool preload, bool dirty) {
    const auto touched = [this](Page old) { return state_[old].touched.exchange(false); };
    if (const auto victim = frames.add(page, preload, touched)) evict(*victim);
    uffdio_copy copy{address(page), reinterpret_cast<std::uint64_t>(&store_[page * words]), bytes,
                     dirty ? 0 : UFFDIO_COPY_MODE_WP, 0};
    must(ioctl(held_.faults, UFFDIO_COPY, &copy) == 0);
    state_[page].dirty = dirty;
    state_[page].present = true;
  }

  void evict(Page page) {
    state_[page].present = false;
    if (state_[page].dirty) {
      protect(page, UFFDIO_WRITEPROTECT_MODE_WP);  // Or a write during the copy would be lost.
      std::memcpy(&store_[page * words], data(page), bytes);
      ++write_backs;
    }
    must(madvise(data(page), bytes, MADV_DONTNEED) == 0);
  }

  struct State {
    std::atomic<bool> present, touched;
    bool dirty = false;
  };
  struct Held {
    Held() = default;
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() {
      if (memory != MAP_FAILED) munmap(memory, size);
      for (const int file : {faults, ends[0], ends[1]}) {
        if (file >= 0) close(file);
      }
    }
    int faults = -1;
    std::array<int, 2> ends{-1, -1};
    void* memory = MAP_FAILED;
    std::size_t size = 0;
  };

  Policy policy_;
  Dfp dfp_;
  std::vector<State> state_;
  std::vector<std::uint64_t> store_;
  Held held_;
  std::exception_ptr error_;
};

}  // namespace sgxbench::preload
