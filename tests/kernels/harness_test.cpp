#include <gtest/gtest.h>

#include <atomic>

#include "harness/json.hpp"
#include "harness/request.hpp"
#include "harness/team.hpp"

namespace sgxbench {
namespace {

TEST(Piece, CutsOnlyAtTheGrainAndLeavesNothingOut) {
  std::size_t next = 0;
  for (unsigned part = 0; part < 7; ++part) {
    const Range range = piece(1000, part, 7, 64);
    EXPECT_EQ(range.begin, next);
    EXPECT_EQ(range.begin % 64, 0);
    next = range.end;
  }
  EXPECT_EQ(next, 1000);
}

TEST(Team, NoThreadPassesASyncAlone) {
  std::atomic<unsigned> arrived{0};
  run_team(3, [&](Worker& worker) {
    ++arrived;
    worker.sync();
    EXPECT_EQ(arrived, 3);
  });
}

TEST(Team, OneThreadsErrorStopsTheOthersAndReachesTheCaller) {
  const auto body = [](Worker& worker) {
    if (worker.id() == 1) throw Skipped("why");
    worker.sync();
  };
  try {
    run_team(2, body);
    FAIL();
  } catch (const Refusal& refusal) {
    EXPECT_STREQ(refusal.status(), "skipped");
    EXPECT_STREQ(refusal.what(), "why");
  }
}

TEST(Team, ReportsAPhaseThatOnlyOneThreadRan) {
  const Timing timing = run_team(2, [](Worker& worker) {
    if (worker.id() == 1) worker.lap({3, "alone"});
  });
  ASSERT_EQ(timing.phase_seconds.size(), 1);
  EXPECT_EQ(timing.phase_seconds[0].first, "alone");
}

TEST(Request, KeepsSpacesAndEqualsSignsInValues) {
  const Request request = parse_request("run\tjoin/rho\tfile=a b=c\tcpus=3,1");
  EXPECT_EQ(request.params.text("file"), "a b=c");
  EXPECT_EQ(request.params.list("cpus", ',', 9), (std::vector<unsigned>{3, 1}));
}

TEST(Request, RefusesWhatIsNotANumberInRange) {
  for (const char* text : {"", "-1", "1x", " 1", "11", "nan", "99999999999999999999999"}) {
    Params params;
    params.set("n", text);
    EXPECT_THROW((void)params.number("n", 0, 10), Invalid) << text;
  }
  Params params;
  params.set("x", "nan");
  EXPECT_THROW((void)params.real("x", 0, 1), Invalid);
}

TEST(Json, KeepsTextAsText) {
  EXPECT_EQ(JsonObject().text("k", "\"\\\n").texts("l", {"a", "b"}).str(),
            R"({"k":"\u0022\u005c\u000a","l":["a","b"]})");
}

}  // namespace
}  // namespace sgxbench
