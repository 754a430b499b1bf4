// The EPC, modelled in cycles: one page loads at a time, and no load is interrupted.
#pragma once

#include "harness/benchmark.hpp"
#include "preload/native/frames.hpp"

namespace sgxbench::preload {

struct Costs {
  std::uint64_t aex, load, resume, access, check, notify;
};

class Model {
 public:
  Model(const Policy& policy, const Costs& costs, std::uint32_t count)
      : frames(count), policy_(policy), costs_(costs), dfp_(policy) {}

  void operator()(const Access& access) {
    const bool notifies = policy_.notifies[access.site];
    if (notifies) now += costs_.check;
    preload_until(now);
    Frames::Frame* frame = frames.find(access.page);
    if (frame != nullptr && (access.page != loading_ || free_at_ <= now)) {
      frame->referenced = true;
      ++hits;
    } else {
      miss(access.page, notifies);
    }
    now += costs_.access;
  }

  // `accesses` is the count of whoever made the trace.
  void check(std::uint64_t accesses) const {
    check_answer("the hits, faults and notifications", hits + faults + notifications, accesses);
    check_answer("the resident pages", frames.resident(), frames.loads - frames.evictions);
    const std::uint64_t work = accesses * costs_.access + faults * (costs_.aex + costs_.resume) +
                               notifications * costs_.notify;
    if (now < work + (frames.loads - frames.preloads) * costs_.load ||
        frames.loads * costs_.load > now + costs_.load) {
      throw WrongAnswer("the modelled time is too short for its faults and loads");
    }
    if (frames.preloads == 0 && std::ranges::count(policy_.notifies, true) == 0) {
      check_answer("the cycles without preloading", now, work + faults * costs_.load);
    }
  }

  std::uint64_t now = 0, hits = 0, faults = 0, notifications = 0;
  Frames frames;

 private:
  void miss(Page page, bool notifies) {
    ++(notifies ? notifications : faults);
    now += notifies ? costs_.notify : costs_.aex;
    preload_until(now);
    if (Frames::Frame* frame = frames.find(page); frame == nullptr) {
      free_at_ = std::max(free_at_, now);
      load(page, false);
    } else {
      frame->referenced = true;
    }
    if (page == loading_) now = std::max(now, free_at_);
    free_at_ = std::max(free_at_, now);
    if (notifies) return;
    dfp_.fault(page);
    now += costs_.resume;
  }

  void preload_until(std::uint64_t time) {
    while (dfp_.waiting() && free_at_ < time) {
      const Page page = dfp_.take();
      if (frames.find(page) != nullptr) continue;
      load(page, true);
      dfp_.review(frames.used, frames.preloads);
    }
  }

  void load(Page page, bool preload) {
    frames.add(page, preload, [](Page) { return false; });
    loading_ = page;
    free_at_ += costs_.load;
  }

  Policy policy_;
  Costs costs_;
  Dfp dfp_;
  Page loading_ = page_limit;
  std::uint64_t free_at_ = 0;
};

}  // namespace sgxbench::preload
