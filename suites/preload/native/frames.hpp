// A bounded set of resident pages with CLOCK eviction. Its size depends on the frames alone.
#pragma once

#include <bit>
#include <optional>

#include "preload/native/policy.hpp"

namespace sgxbench::preload {

class Frames {
 public:
  struct Frame {
    Page page = 0;
    std::uint32_t next = 0;
    bool referenced = false;
    bool preloaded = false;
  };

  explicit Frames(std::uint32_t count)
      : frames_(count + 1), heads_(std::bit_ceil(count * std::size_t{4})), count_(count) {}

  Frame* find(Page page) {
    for (std::uint32_t at = head(page); at != 0; at = frames_[at].next) {
      if (frames_[at].page == page) return &frames_[at];
    }
    return nullptr;
  }

  // Gives the page that made room. `touched` reads and clears an access bit kept elsewhere.
  template <class Touched>
  std::optional<Page> add(Page page, bool preload, Touched touched) {
    std::optional<Page> victim;
    for (advance(); loads >= count_; advance()) {
      Frame& frame = frames_[hand_];
      if (!touched(frame.page) && !frame.referenced) {
        victim = frame.page;
        std::uint32_t* link = &head(frame.page);
        while (*link != hand_) link = &frames_[*link].next;
        *link = frame.next;
        ++evictions;
        break;
      }
      used += frame.preloaded ? 1 : 0;
      frame.referenced = frame.preloaded = false;
    }
    frames_[hand_] = {page, head(page), !preload, preload};
    head(page) = hand_;
    ++loads;
    preloads += preload ? 1 : 0;
    return victim;
  }

  // Counted afresh from the index, for the answer's check.
  [[nodiscard]] std::uint64_t resident() const {
    std::uint64_t count = 0;
    for (std::uint32_t at : heads_) {
      for (; at != 0; at = frames_[at].next) ++count;
    }
    return count;
  }

  // As in the paper, a preloaded page counts as used once the hand finds it accessed.
  std::uint64_t loads = 0, preloads = 0, used = 0, evictions = 0;

 private:
  void advance() { hand_ = hand_ == count_ ? 1 : hand_ + 1; }
  // Neighbouring pages get neighbouring heads, so they never collide.
  std::uint32_t& head(Page page) {
    const Page region = page >> std::countr_zero(heads_.size());
    return heads_[(page + ((region * 0x9e3779b97f4a7c15) >> 32)) & (heads_.size() - 1)];
  }
  std::vector<Frame> frames_;  // From 1, since 0 ends a chain.
  std::vector<std::uint32_t> heads_;
  std::uint32_t count_;
  std::uint32_t hand_ = 0;
};

}  // namespace sgxbench::preload
