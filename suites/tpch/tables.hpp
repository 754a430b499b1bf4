// The columns that collector/sgxbench/running/data_sets/tpch.py writes: one file each,
// little-endian.
#pragma once

#include <cstdint>
#include <string>

#include "harness/bits.hpp"
#include "harness/buffer.hpp"

namespace sgxbench::tpch {

using Key = std::uint32_t;
// Seconds since 1970, as in the paper.
using Date = std::int64_t;
// A string's place in its list, or a small number. It is below 128.
using Code = std::int8_t;

constexpr Date date(int year, int month, int day) {
  // Years that begin in March have their leap day last.
  const int y = month > 2 ? year : year - 1;
  const int day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
  constexpr int days_to_1970 = 719'468;
  return Date{86'400} * (y * 365 + y / 4 - y / 100 + y / 400 + day_of_year - days_to_1970);
}
static_assert(date(1970, 1, 1) == 0 && date(1995, 3, 15) == 795'225'600);

inline constexpr Code segment_building = 1;
inline constexpr Code flag_returned = 2;
inline constexpr Code mode_air = 1;
inline constexpr Code mode_ship = 3;
inline constexpr Code mode_mail = 5;
inline constexpr Code deliver_in_person = 0;

constexpr Code brand(int number) { return static_cast<Code>(number / 10 * 5 + number % 10 - 6); }

enum class Bulk : std::uint8_t { sm, lg, med };
enum class Kind : std::uint8_t { a_case, box, bag, jar, pkg, pack };
constexpr Code container(Bulk bulk, Kind kind) {
  return static_cast<Code>(8 * static_cast<int>(bulk) + static_cast<int>(kind));
}

// The rows of each table at scale factor 1. Lineitem's vary a little.
inline constexpr double customer_rows = 150'000;
inline constexpr double order_rows = 1'500'000;
inline constexpr double line_rows = 6'000'000;
inline constexpr double part_rows = 200'000;
inline constexpr std::uint64_t nation_rows = 25;

// Filters take this many rows at a time, so columns are padded to a multiple of it.
inline constexpr std::size_t word_rows = 64;

template <class T>
using Column = Buffer<T>;

// One table's files. It is as long as its column of keys.
class Table {
 public:
  Table(const std::string& folder, const char* key_column, std::uint64_t most_rows);

  [[nodiscard]] std::size_t rows() const { return rows_; }

  template <class T>
  [[nodiscard]] Column<T> load(const char* name) const {
    Column<T> column(ceil_div(rows_, word_rows) * word_rows);
    read(name, {reinterpret_cast<std::byte*>(column.data()), rows_ * sizeof(T)});
    return column;
  }

  // Throws Invalid unless `holds`, which is true of all TPC-H data.
  void require(bool holds) const {
    if (!holds) refuse();
  }

 private:
  void read(const char* name, std::span<std::byte> into) const;
  [[noreturn]] void refuse() const;

  std::string folder_;
  std::size_t rows_;
};

}  // namespace sgxbench::tpch
