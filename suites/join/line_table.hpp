// The tuned joins' table for any keys: each bucket is one cache line of whole rows.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/buffer.hpp"
#include "join/chain_table.hpp"
#include "join/lanes.hpp"
#include "join/stretch.hpp"

namespace sgxbench::join {

// A probe compares its key with a whole line at once, and goes on to the next only if this one is
// full. A row that finds `reach` lines full is spilled to a chained table, so that copies of one
// key cannot make inserts slow. So is the key 0, which marks an empty slot.
class LineTable {
 public:
  static constexpr std::size_t line_rows = cache_line_bytes / sizeof(Tuple);

  // `writers` may insert at once. Keys differ only above their lowest `skip_bits`.
  LineTable(std::size_t slots, unsigned writers, unsigned skip_bits);
  // Spilled rows take more, which is allocated when they come.
  static std::uint64_t bytes(std::uint64_t slots, unsigned writers);
  static std::uint64_t spill_bytes(std::uint64_t rows);

  // How far into a table with no skip_bits the key goes, in 2^32 parts.
  static std::uint32_t position(std::uint32_t key) { return key * spreader; }

  // At least `slots` rows' worth, which a SlotTable may use until the next clear().
  void* memory() { return slots_.data(); }

  void clear();
  void insert(Stretch stretch, unsigned writer);
  // One thread calls it, between the last insert and the first probe.
  void seal();

  template <class Sink>
  void probe(Stretch stretch, Sink& sink) const {
    LaneSink<Sink> lanes(sink);
    const Tuple* const slots = slots_.data();
    each_home(stretch, [&](const Tuple& row, std::size_t home) {
      const Tuple* line = slots + home;
      if (row.key == 0) [[unlikely]]
        return probe_spilled(row, sink);
      for (const Tuple* const end = line + reach * line_rows;;) {
        unroll<line_rows / vector_rows>([&](std::size_t i) {
          lanes.add_equal(repeated(row), load_rows(line + i * vector_rows));
        });
        line += line_rows;
        if (line[-1].key == 0) [[likely]]
          return;
        if (line == end) return probe_spilled(row, sink);
      }
    });
    lanes.finish();
  }

 private:
  // Over 2^32, its continued fraction has no term above 2, so its multiples spread any number of
  // consecutive keys almost evenly. It must not be the multiplier that chose their partition.
  static constexpr std::uint32_t spreader = 0xa14993eb;
  static constexpr std::size_t reach = 16;
  static constexpr std::size_t first_spill_rows = 1024;

  struct alignas(cache_line_bytes) Spill {
    Buffer<Tuple> rows{first_spill_rows};
    std::size_t used = 0;

    void add(Tuple row);
  };

  // Calls visit(row, the first slot of its line). Lines are prefetched a batch ahead: a prefetch
  // waits neither for an atomic instruction nor for earlier stores' addresses.
  template <class Visit>
  void each_home(Stretch stretch, Visit visit) const {
    constexpr std::size_t batch = 32;
    const Rows rows = stretch.rows;
    const Tuple* const slots = slots_.data();
    const unsigned skip = skip_;
    const std::uint64_t lines = lines_;
    const auto homes_of = [=](Wholes some) {
      const Wholes hashes =
          multiply_low(reinterpret_cast<Wholes>(halves(some) >> skip), Wholes{} + spreader);
      return (multiply_low(hashes, Wholes{} + lines) >> 32) * line_rows;
    };
    alignas(Vector) std::uint64_t homes[2][batch];
    const auto find_homes = [&](std::size_t at) {
      unroll<batch / vector_rows>([&](std::size_t i) {
        const Wholes found = homes_of(load_rows(&rows[at + i * vector_rows]));
        __builtin_memcpy(&homes[at / batch % 2][i * vector_rows], &found, sizeof found);
      });
    };

    const std::size_t whole_batches = rows.size() / batch * batch;
    if (whole_batches != 0) find_homes(0);
    for (std::size_t at = 0; at < whole_batches; at += batch) {
      const std::size_t coming = at + batch < whole_batches ? at + batch : at;
      find_homes(coming);
      prefetch_bytes<batch * sizeof(Tuple)>(&rows[at], stretch.ahead(at, rows.size(), 384));
      const std::uint64_t* const now = homes[at / batch % 2];
      const std::uint64_t* const soon = homes[coming / batch % 2];
      for (std::size_t i = 0; i < batch; ++i) {
        __builtin_prefetch(slots + soon[i], 0, 2);
        visit(rows[at + i], now[i]);
      }
    }
    for (const Tuple& row : rows.subspan(whole_batches)) visit(row, homes_of(repeated(row))[0]);
  }

  template <class Sink>
  void probe_spilled(const Tuple& row, Sink& sink) const {
    if (spills_[0].used != 0) chains_.probe({&row, 1}, sink);
  }

  template <bool Shared>
  void insert_rows(Stretch stretch, Spill& spill);

  std::size_t lines_;
  unsigned skip_;
  Buffer<Tuple> slots_;
  std::vector<Spill> spills_;
  ChainTable chains_;
};

}  // namespace sgxbench::join
