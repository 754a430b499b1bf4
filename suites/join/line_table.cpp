#include "join/line_table.hpp"

namespace sgxbench::join {
namespace {

using AliasedWhole [[gnu::may_alias]] = std::uint64_t;

// A line fills from its start, and a row with a key is never all zeros.
std::size_t rows_in(const AliasedWhole* line) {
  std::size_t rows = 0;
  unroll<LineTable::line_rows>([&](std::size_t i) {
    rows += static_cast<std::size_t>(__atomic_load_n(line + i, __ATOMIC_RELAXED) != 0);
  });
  return rows;
}

template <bool Shared>
bool put(AliasedWhole* line, std::uint64_t row) {
  for (std::size_t at = rows_in(line); at < LineTable::line_rows; ++at) {
    if constexpr (Shared) {
      std::uint64_t empty = 0;
      if (!__atomic_compare_exchange_n(line + at, &empty, row, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED))
        continue;
    } else {
      line[at] = row;
    }
    return true;
  }
  return false;
}

}  // namespace

LineTable::LineTable(std::size_t slots, unsigned writers, unsigned skip_bits)
    : lines_(ceil_div(slots, line_rows)),
      skip_(skip_bits),
      slots_((lines_ + reach) * line_rows),
      spills_(writers),
      chains_(first_spill_rows, skip_bits) {}

std::uint64_t LineTable::bytes(std::uint64_t slots, unsigned writers) {
  return (slots + (reach + 1) * line_rows + writers * first_spill_rows) * sizeof(Tuple) +
         ChainTable::bytes(first_spill_rows);
}

// Each writer's list doubles, and then the first takes in the others.
std::uint64_t LineTable::spill_bytes(std::uint64_t rows) {
  return 5 * rows * sizeof(Tuple) + ChainTable::bytes(rows);
}

void LineTable::clear() {
  for (Tuple& slot : slots_.span()) slot = {};
  for (Spill& spill : spills_) spill.used = 0;
}

[[gnu::noinline]] void LineTable::Spill::add(Tuple row) {
  if (used == rows.size()) {
    Buffer<Tuple> larger(2 * used);
    for (std::size_t i = 0; i < used; ++i) larger[i] = rows[i];
    rows = std::move(larger);
  }
  rows[used++] = row;
}

template <bool Shared>
[[gnu::flatten]] void LineTable::insert_rows(Stretch stretch, Spill& spill) {
  auto* const slots = reinterpret_cast<AliasedWhole*>(slots_.data());
  each_home(stretch, [&](const Tuple& row, std::size_t home) {
    if (row.key != 0) [[likely]] {
      for (std::size_t step = 0; step < reach; ++step) {
        if (put<Shared>(slots + home + step * line_rows, whole(row))) [[likely]]
          return;
      }
    }
    spill.add(row);
  });
}

void LineTable::insert(Stretch stretch, unsigned writer) {
  if (spills_.size() == 1) return insert_rows<false>(stretch, spills_[0]);
  insert_rows<true>(stretch, spills_[writer]);
}

void LineTable::seal() {
  Spill& all = spills_[0];
  for (const Spill& other : std::span(spills_).subspan(1)) {
    for (const Tuple row : other.rows.span().first(other.used)) all.add(row);
  }
  if (all.used != 0) chains_.build<4>(all.rows.span().first(all.used));
}

}  // namespace sgxbench::join
