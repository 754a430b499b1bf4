// DFP, SIP and their hybrid, for both the model and the live pager.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace sgxbench::preload {

using Page = std::uint64_t;
inline constexpr Page page_limit = Page{1} << 52;
inline constexpr unsigned site_limit = 4096;

struct Access {
  Page page = 0;
  unsigned site = 0;
  bool write = false;
};

// The paper's Algorithm 1: the last page of each stream, the newest first.
class Streams {
 public:
  explicit Streams(unsigned length) : tails_(length, 2 * page_limit) {}
  [[nodiscard]] bool holds(Page page) const { return std::ranges::count(tails_, page) != 0; }

  // Gives the direction of the stream that the page continues, or 0 if it starts one.
  int note(Page page) {
    // Zero for either neighbour of the page.
    const auto gap = [page](Page tail) { return (tail + 1 - page) & ~Page{2}; };
    // Most faults continue no stream, and this loop tells so with no branch.
    Page borrows = 0;
    for (const Page tail : tails_) borrows |= (gap(tail) - 1) & ~gap(tail);
    if (borrows >> 63 == 0) {
      start(page);
      return 0;
    }
    const auto at = std::ranges::find(tails_, Page{0}, gap);
    const int direction = page > *at ? 1 : -1;
    to_head(at, page);
    return direction;
  }
  void start(Page page) { to_head(tails_.end() - 1, page); }
  void refresh(Page page) { to_head(std::ranges::find(tails_, page), page); }

 private:
  void to_head(std::vector<Page>::iterator at, Page page) {
    std::copy_backward(tails_.begin(), at, at + 1);
    tails_.front() = page;
  }
  std::vector<Page> tails_;
};

// The hybrid is DFP switched on together with some notifying sites.
struct Policy {
  bool dfp = false;
  bool stop = true;
  unsigned streams = 30;
  unsigned distance = 4;
  std::uint64_t slack = 200'000;
  Page pages = page_limit;
  std::array<bool, site_limit> notifies{};
};

class Dfp {
 public:
  explicit Dfp(const Policy& policy) : policy_(policy), streams_(policy.streams) {}

  void fault(Page page) {
    if (!policy_.dfp || stopped_) return;
    // The first abort: the program has overtaken the preloading.
    if ((step_ > 0 ? page - next_ : next_ - page) < left_) {
      left_ = 0;
      streams_.start(page);
    } else if (const int direction = streams_.note(page); direction != 0) {
      step_ = direction;
      next_ = page + static_cast<Page>(step_);
      left_ = policy_.distance;
    }
  }

  [[nodiscard]] bool waiting() const { return left_ != 0 && next_ < policy_.pages; }
  Page take() {
    const Page page = next_;
    next_ += static_cast<Page>(step_);
    --left_;
    return page;
  }

  // The second abort, for good: too few preloaded pages were used.
  void review(std::uint64_t used, std::uint64_t preloaded) {
    if (!policy_.stop || used + policy_.slack >= preloaded / 2) return;
    stopped_ = true;
    left_ = 0;
  }

 private:
  Policy policy_;
  Streams streams_;
  Page next_ = 0;
  std::uint64_t left_ = 0;
  int step_ = 1;
  bool stopped_ = false;
};

// SIP's profile: each site's share of accesses that neither are on a stream nor follow one.
class Profile {
 public:
  explicit Profile(unsigned streams) : streams_(streams) {}
  void operator()(const Access& access) {
    ++all_[access.site];
    if (streams_.holds(access.page)) {
      streams_.refresh(access.page);
    } else if (streams_.note(access.page) == 0) {
      ++irregular_[access.site];
    }
  }
  void instrument(Policy& policy, double threshold) const {
    for (unsigned site = 0; site < site_limit; ++site) {
      policy.notifies[site] =
          static_cast<double>(irregular_[site]) > threshold * static_cast<double>(all_[site]);
    }
  }

 private:
  Streams streams_;
  std::array<std::uint64_t, site_limit> all_{}, irregular_{};
};

}  // namespace sgxbench::preload
