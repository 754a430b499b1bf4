// Every join, on keys of every awkward kind, against the pairs that a std::multimap gives.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <random>

#include "harness/refusal.hpp"
#include "join/algorithms.hpp"
#include "join/split.hpp"

namespace sgxbench::join {
namespace {

using Pair = std::array<std::uint32_t, 3>;
using Relation = std::vector<Tuple>;
using Algorithm = std::function<Timing(const Join&)>;

Algorithm rho_with(RhoOptions options) {
  return [options](const Join& join) { return rho(join, options); };
}

const std::map<std::string, Algorithm>& algorithms() {
  static const std::map<std::string, Algorithm> all = {
      {"rho_naive", rho_with({Variant::naive})},
      {"rho_unrolled", rho_with({Variant::unrolled})},
      {"rho_one_pass", rho_with({Variant::unrolled, 1, 5})},
      {"rho_spin_lock", rho_with({Variant::unrolled, 2, 7, Guard::spin_lock})},
      {"rho_mutex", rho_with({Variant::unrolled, 2, 7, Guard::mutex})},
      {"rho_tuned", rho_with({Variant::tuned})},
      {"rho_tuned_9_bits", rho_with({Variant::tuned, 2, 9})},
      {"pht_naive", [](const Join& join) { return pht(join, Variant::naive); }},
      {"pht_unrolled", [](const Join& join) { return pht(join, Variant::unrolled); }},
      {"pht_tuned", [](const Join& join) { return pht(join, Variant::tuned); }},
      {"pht_tuned_in_batches", [](const Join& join) { return tuned_pht(join, 700); }},
      {"mway", mway},
      {"inl", [](const Join& join) { return inl(join, Index::existing); }},
      {"inl_on_the_clock", [](const Join& join) { return inl(join, Index::on_the_clock); }},
      {"crkjoin", [](const Join& join) { return crkjoin(join, Partitions::cache_sized); }},
  };
  return all;
}

Relation rows_with(std::size_t count, const std::function<std::uint64_t(std::uint64_t)>& key_from) {
  std::mt19937_64 random(count);
  Relation rows(count);
  for (Tuple& row : rows) {
    row = {static_cast<std::uint32_t>(key_from(random())), static_cast<std::uint32_t>(random())};
  }
  return rows;
}

std::vector<Pair> pairs_by_multimap(const Relation& build, const Relation& probe) {
  std::multimap<std::uint32_t, std::uint32_t> payloads;
  for (const Tuple row : build) payloads.emplace(row.key, row.payload);
  std::vector<Pair> pairs;
  for (const Tuple row : probe) {
    for (auto [at, end] = payloads.equal_range(row.key); at != end; ++at) {
      pairs.push_back({row.key, at->second, row.payload});
    }
  }
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

std::vector<Pair> pairs_in(const Output& output, unsigned threads) {
  std::vector<Pair> pairs;
  for (unsigned thread = 0; thread < threads; ++thread) {
    output.each_chunk(thread, [&](std::span<const Match> rows) {
      for (const Match& row : rows)
        pairs.push_back({row.key, row.build_payload, row.probe_payload});
    });
  }
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

class EveryJoin : public testing::TestWithParam<std::string> {
 protected:
  static void expect_right(const Relation& build, const Relation& probe,
                           std::initializer_list<unsigned> thread_counts = {1, 2}) {
    const std::vector<Pair> expected = pairs_by_multimap(build, probe);
    Answer answer;
    for (const Pair& pair : expected) answer.add(pair[0], pair[1], pair[2]);
    for (const unsigned threads : thread_counts) {
      SCOPED_TRACE(std::to_string(build.size()) + " x " + std::to_string(probe.size()) + " rows, " +
                   std::to_string(threads) + " threads");
      Output counted(OutputKind::count, threads, expected.size());
      algorithms().at(GetParam())({build, probe, threads, &counted});
      EXPECT_NO_THROW(counted.check(answer));

      Output written(threads == 1 ? OutputKind::growing : OutputKind::preallocated, threads,
                     expected.size());
      algorithms().at(GetParam())({build, probe, threads, &written});
      EXPECT_TRUE(pairs_in(written, threads) == expected);
    }
  }
};

TEST_P(EveryJoin, TakesEmptyInputs) {
  const Relation some = rows_with(100, [](auto r) { return r % 7; });
  expect_right({}, {});
  expect_right({}, some);
  expect_right(some, {});
}

TEST_P(EveryJoin, TakesSizesThatDivideByNothing) {
  for (const std::size_t rows : {1U, 2U, 11U, 33U, 67U, 1031U}) {
    const auto key = [rows](auto r) { return r % (rows + 1); };
    expect_right(rows_with(rows, key), rows_with(3 * rows + 1, key));
  }
}

TEST_P(EveryJoin, PairsDuplicatesOnBothSides) {
  const auto key = [](auto r) { return r % 97; };
  expect_right(rows_with(997, key), rows_with(1499, key), {1, 2, 3});
}

TEST_P(EveryJoin, TakesOneKeyInEveryRow) {
  for (const std::uint32_t only : {0U, 1U, UINT32_MAX}) {
    const auto key = [only](auto) { return only; };
    expect_right(rows_with(131, key), rows_with(67, key));
  }
}

TEST_P(EveryJoin, NeverTakesAnEmptySlotForTheKeysZeroOrOne) {
  const Relation probe = {{0, 0}, {0, 5}, {1, 0}, {1, 6}, {UINT32_MAX, 7}};
  expect_right(rows_with(50, [](auto r) { return r % 64 + 2; }), probe);
  expect_right({{0, 0}}, probe);
  expect_right({{1, 0}, {UINT32_MAX, UINT32_MAX}}, probe);
}

TEST_P(EveryJoin, TakesSparseKeys) {
  const auto key = [](auto r) { return r % 6000 * 0x9e3779b97f4a7c15 >> 32; };
  expect_right(rows_with(5003, key), rows_with(7001, key));
}

TEST_P(EveryJoin, TakesKeysThatDifferOnlyInHighBits) {
  const auto key = [](auto r) { return r << 19; };
  expect_right(rows_with(5003, key), rows_with(7001, key));
}

TEST_P(EveryJoin, TakesInputsThatCrowdOnePartitionFarBeyondItsSize) {
  const auto key = [](auto r) { return r % 2'000'000 * 128; };
  expect_right(rows_with(170'003, key), rows_with(50'021, key), {2});
}

// Few build rows and many probe rows are joined with no partitions.
TEST_P(EveryJoin, TakesConsecutiveKeysFromAnyStart) {
  for (const std::uint32_t first : {0U, 1U, 2U, 400U, UINT32_MAX - 255}) {
    std::uint32_t next = first;
    const Relation build = rows_with(256, [&](auto) { return next++; });
    for (const std::size_t probe_rows : {601U, 2503U})
      expect_right(build, rows_with(probe_rows, [&](auto r) { return first + r % 1100 - 300; }));
  }
}

TEST_P(EveryJoin, TakesOneDuplicateAmongConsecutiveKeys) {
  for (const std::uint32_t twice : {0U, 1U, 77U}) {
    std::uint32_t next = 0;
    Relation build = rows_with(200, [&](auto) { return next++; });
    build.push_back({twice, 0});
    expect_right(build, rows_with(1709, [](auto r) { return r % 256; }));
  }
}

// A slot does not hold its key, so nothing may tell these from their neighbours but the range.
TEST_P(EveryJoin, TellsApartKeysThatWouldShareASlot) {
  const Relation probe = rows_with(9001, [](auto r) { return r % 9000; });
  for (const std::uint32_t last : {3500U, 4047U, 4048U, 4049U, 5548U}) {
    std::uint32_t next = 2000;
    Relation build = rows_with(1400, [&](auto) { return next++; });
    build[701].key = last;
    expect_right(build, probe);
  }
}

TEST_P(EveryJoin, TakesThePayloadThatMarksAnEmptySlot) {
  std::uint32_t next = 1;
  Relation build = rows_with(1400, [&](auto) { return next++; });
  const Relation probe = rows_with(9001, [](auto r) { return r % 1500; });
  for (const std::uint32_t payload : {0U, golden_ratio}) {
    build[9].payload = build[1399].payload = payload;
    expect_right(build, probe);
  }
}

TEST_P(EveryJoin, TakesProbeRowsThatMostlyHaveOneKey) {
  std::uint32_t next = 1;
  const Relation build = rows_with(3001, [&](auto) { return next++; });
  expect_right(build, rows_with(9001, [](auto r) { return r % 3 == 0 ? r % 4000 : 5; }), {1, 3});
}

// Enough rows that a partition has several blocks.
TEST_P(EveryJoin, TakesConsecutiveKeysWithGapsAndManyProbes) {
  std::uint32_t next = 70'000;
  const Relation build =
      rows_with(6007, [&](auto r) { return next += 1 + (r % 4 == 0 ? 1U : 0U); });
  expect_right(build, rows_with(20'011, [](auto r) { return 69'000 + r % 10'000; }));
}

std::vector<std::string> names() {
  std::vector<std::string> all;
  for (const auto& [name, algorithm] : algorithms()) all.push_back(name);
  return all;
}

INSTANTIATE_TEST_SUITE_P(, EveryJoin, testing::ValuesIn(names()),
                         [](const auto& test) { return test.param; });

TEST(Split, SpreadsKeysWithGapsOverEveryPartition) {
  const Split split(16, 6);
  for (const std::uint32_t stride : {1U, 2U, 3U, 64U, 1000U, 65536U}) {
    std::vector<unsigned> rows(split.partitions());
    for (std::uint32_t i = 0; i < 65536; ++i) ++rows[split.partition(i * stride)];
    EXPECT_LT(*std::max_element(rows.begin(), rows.end()), 1200U) << "stride " << stride;
  }
}

TEST(AnswerBySorting, SumsTheSamePairsAsAMultimap) {
  const Relation build = rows_with(700, [](auto r) { return r % 300; });
  const Relation probe = rows_with(900, [](auto r) { return r % 300 + 100; });
  Answer expected;
  for (const Pair& pair : pairs_by_multimap(build, probe)) expected.add(pair[0], pair[1], pair[2]);
  const Answer found = answer_by_sorting(build, probe);
  EXPECT_EQ(found.matches, expected.matches);
  EXPECT_EQ(found.payload_product, expected.payload_product);
  EXPECT_EQ(found.row_digest, expected.row_digest);
}

TEST(Output, RefusesTheRightCountWithTheWrongPartners) {
  const Relation build = {{1, 10}, {2, 20}};
  const Relation swapped = {{1, 20}, {2, 10}};
  const Relation probe = {{1, 3}, {2, 4}};
  Output output(OutputKind::count, 1, 2);
  mway({swapped, probe, 1, &output});
  EXPECT_THROW(output.check(answer_by_sorting(build, probe)), WrongAnswer);
}

}  // namespace
}  // namespace sgxbench::join
