// The B-tree and the exitless queue, under the sanitizers.
#include <gtest/gtest.h>

#include "calls/host/requesters.hpp"
#include "oltp/workload.hpp"

namespace sgxbench {
namespace {

TEST(BTree, KeepsAscendingKeysWithinItsWorstCaseOfNodes) {
  constexpr std::uint64_t pairs = 20'000;
  oltp::BTree tree(oltp::BTree::nodes_for(pairs));
  for (oltp::Key key = 0; key < pairs; ++key) tree.insert(2 * key)[15] = key;
  for (oltp::Key key = 0; key < pairs; ++key) {
    ASSERT_NE(tree.find(2 * key), nullptr);
    ASSERT_EQ((*tree.find(2 * key))[15], key);
    ASSERT_EQ(tree.find(2 * key + 1), nullptr);
  }
}

TEST(BTree, AGrowingTreeHasRoomForFewAndForManyInserts) {
  for (const std::uint64_t operations : {1U, 100U, 50'000U}) {
    oltp::Workload workload(oltp::Mix::growing(pow2(16), operations));
    workload.run();
    EXPECT_NO_THROW((void)workload.check());
  }
}

TEST(Queue, EveryRequestIsAnsweredOnceWithMoreThreadsThanCpus) {
  std::atomic<std::uint64_t> sum{0};
  const calls::Served served =
      calls::run_requesters(3, calls::successor, [&](unsigned, calls::Mailbox& mailbox) {
        std::uint64_t value = 0;
        for (int call = 0; call < 20; ++call) value = mailbox.ask(value, [&] { nudge(mailbox); });
        sum += value;
      });
  EXPECT_EQ(sum, 60U);
  EXPECT_EQ(served.requests, 60U);
}

}  // namespace
}  // namespace sgxbench
