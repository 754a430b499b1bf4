#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <random>
#include <set>

#include "harness/buffer.hpp"
#include "scan/bandwidth.hpp"
#include "scan/checks.hpp"
#include "scan/range.hpp"
#include "scan/tuned.hpp"

namespace sgxbench::scan {
namespace {

constexpr std::size_t sizes[] = {0, 1, 63, 64, 65, 256, 4099, 40003};

template <class T>
std::vector<T> random_values(std::size_t size) {
  std::mt19937 random(static_cast<unsigned>(size));
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(random());
  return values;
}

template <class T>
void expect_right(RangeScan<T> range, const std::vector<T>& values) {
  constexpr std::uint64_t first_id = std::uint64_t{5} << 32;
  std::vector<std::uint64_t> expected_ids;
  std::vector<std::uint64_t> expected_bitmap(ceil_div(values.size(), 64));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] < range.low || values[i] > range.high) continue;
    expected_ids.push_back(first_id + i);
    expected_bitmap[i / 64] |= pow2(i % 64);
  }
  EXPECT_EQ(range.count(values), expected_ids.size());
  EXPECT_EQ(expected_count<T>(range, values), expected_ids.size());

  std::vector<std::uint64_t> bitmap(expected_bitmap.size(), UINT64_MAX);
  EXPECT_EQ(range.to_bitmap(values, bitmap.data()), expected_ids.size());
  EXPECT_EQ(bitmap, expected_bitmap);

  std::vector<std::uint64_t> ids(expected_ids.size() + row_id_slack);
  ids.resize(range.to_row_ids(values, first_id, ids.data()));
  EXPECT_EQ(ids, expected_ids);

  Buffer<std::uint64_t> words(expected_bitmap.size());
  std::fill_n(words.data(), words.size(), UINT64_MAX);
  EXPECT_EQ(stream_bitmap<T>(range, values, words.data()), expected_ids.size());
  EXPECT_TRUE(std::equal(expected_bitmap.begin(), expected_bitmap.end(), words.data()));

  for (const bool compress : std::set{false, can_compress()}) {
    Buffer<std::uint64_t> streamed(expected_ids.size() + row_id_slack);
    EXPECT_EQ(stream_row_ids<T>(range, values, first_id, streamed.data(), compress),
              expected_ids.size());
    EXPECT_TRUE(std::equal(expected_ids.begin(), expected_ids.end(), streamed.data()));
  }
}

template <class T>
void expect_right_for_any_bounds() {
  constexpr T top = std::numeric_limits<T>::max();
  constexpr T half = top / 2;  // The sign bit changes after it, which signed comparisons get wrong.
  for (const std::size_t size : sizes) {
    std::vector<T> values = random_values<T>(size);
    const T edges[] = {0, 1, 3, half, half + 1, top - 1, top};
    for (std::size_t i = 0; i < size; i += 5) values[i] = edges[i / 5 % std::size(edges)];
    for (const T low : edges) {
      for (const T high : edges) {
        if (low <= high) expect_right<T>({low, high}, values);
      }
    }
  }
}

TEST(RangeScan, SelectsBytesAsPlainComparisonsDo) { expect_right_for_any_bounds<std::uint8_t>(); }

TEST(RangeScan, Selects16BitValuesAsPlainComparisonsDo) {
  expect_right_for_any_bounds<std::uint16_t>();
}

// The tuned scan picks a decoder by the last block's density, so each must meet every other
// density.
template <class T>
void expect_right_as_density_changes() {
  constexpr std::size_t block = 1 << 14;
  constexpr unsigned in_65536[] = {0, 8, 1000, 7000, 33000, 65536};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<T> values;
  for (const unsigned first : in_65536) {
    for (const unsigned second : in_65536) {
      for (std::size_t i = 0; i < 2 * block; ++i) {
        values.push_back(random() % 65536 < (i < block ? first : second) ? 9 : 200);
      }
    }
  }
  for (const std::size_t size : {values.size(), 16 * block + 77, 8 * block}) {
    values.resize(size);
    expect_right<T>({5, 100}, values);
  }
}

TEST(RangeScan, StaysRightAsTheDensityOfMatchesChanges) {
  expect_right_as_density_changes<std::uint8_t>();
  expect_right_as_density_changes<std::uint16_t>();
}

TEST(Bandwidth, ReadsCopiesAndWritesEveryByte) {
  for (const std::size_t size : sizes) {
    const std::vector<std::uint8_t> bytes = random_values<std::uint8_t>(size);
    std::uint64_t expected = 0;
    for (std::size_t at = 0; at < size; at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at], std::min<std::size_t>(8, size - at));
      expected += word;
    }
    EXPECT_EQ(sum_words(bytes), expected);

    Buffer<std::uint8_t> copy(size);
    copy_streaming(bytes, copy.data());
    EXPECT_TRUE(std::equal(bytes.begin(), bytes.end(), copy.data()));

    fill_streaming(copy.span(), 7);
    EXPECT_EQ(std::count(copy.data(), copy.data() + size, 7), size);
  }
}

}  // namespace
}  // namespace sgxbench::scan
