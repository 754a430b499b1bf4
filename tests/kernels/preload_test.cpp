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
