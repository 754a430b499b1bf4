#include <gtest/gtest.h>

#include "preload/native/model.hpp"

namespace sgxbench::preload {
namespace {

constexpr std::uint64_t aex = 10'000, load = 44'000, resume = 10'000, notify = 700;

// The cycles of these pages, once page 1 is resident.
std::uint64_t cycles(const Policy& policy, std::uint64_t access, const std::vector<Page>& pages) {
  Model model(policy, {aex, load, resume, access, 0, notify}, 16);
  model({1});
  const std::uint64_t start = model.now;
  for (const Page page : pages) model({page});
  model.check(pages.size() + 1);
  return model.now - start;
}

TEST(Preload, Figure2) {
  constexpr std::uint64_t access = 50'000;
  EXPECT_EQ(cycles({}, access, {1, 2, 3, 4}), 4 * access + 3 * (aex + resume) + 3 * load);
  EXPECT_EQ(cycles({.dfp = true}, access, {1, 2, 3, 4}), 4 * access + aex + load + resume);
}

TEST(Preload, Figure4) {
  Policy sip;
  sip.notifies[0] = true;
  EXPECT_EQ(cycles({}, 0, {2}), aex + load + resume);
  EXPECT_EQ(cycles(sip, 0, {2}), load + notify);
}

TEST(Preload, StreamsGoBothWaysAndTheOldestIsForgotten) {
  Streams streams(2);
  EXPECT_EQ(streams.note(0), 0);
  EXPECT_EQ(streams.note(50), 0);
  EXPECT_EQ(streams.note(1), 1);
  EXPECT_EQ(streams.note(49), -1);
  EXPECT_EQ(streams.note(49), 0);
  EXPECT_EQ(streams.note(2), 0);
}

TEST(Preload, ClockSparesAPageThatWasUsedSinceTheHandPassed) {
  Frames frames(3);
  const auto add = [&](Page page) { return frames.add(page, false, [](Page) { return false; }); };
  for (const Page page : {1U, 2U, 3U}) EXPECT_EQ(add(page), std::nullopt);
  EXPECT_EQ(add(4), 1U);
  frames.find(2)->referenced = true;
  EXPECT_EQ(add(5), 3U);
}

TEST(Preload, OnlyTheIrregularSiteNotifies) {
  Profile profile(30);
  for (Page step = 0; step < 100; ++step) {
    profile({step, 0});
    profile({1000 + step * 7, 1});
  }
  Policy policy;
  profile.instrument(policy, 0.05);
  EXPECT_FALSE(policy.notifies[0]);
  EXPECT_TRUE(policy.notifies[1]);
}

TEST(Preload, AFaultThatOvertakesTheStreamAbortsIt) {
  Dfp dfp({.dfp = true});
  dfp.fault(1);
  dfp.fault(2);
  EXPECT_EQ(dfp.take(), 3U);
  dfp.fault(5);
  EXPECT_FALSE(dfp.waiting());
}

TEST(Preload, UnusedPreloadsStopDfp) {
  Dfp dfp({.dfp = true});
  dfp.fault(1);
  dfp.fault(2);
  dfp.review(0, 400'000);
  EXPECT_TRUE(dfp.waiting());
  dfp.review(0, 400'002);
  dfp.fault(3);
  EXPECT_FALSE(dfp.waiting());
}

}  // namespace
}  // namespace sgxbench::preload
