// The in-cache hash table of RHO and CrkJoin: chains of row numbers, with the rows left in place.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/bits.hpp"
#include "harness/buffer.hpp"
#include "harness/unroll.hpp"
#include "join/hash.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

// One thread builds it anew for each partition.
class alignas(cache_line_bytes) ChainTable {
 public:
  // Keys of one partition differ only above its `partition_bits`.
  ChainTable(std::size_t expected_rows, unsigned partition_bits) : skip_(partition_bits) {
    reserve(expected_rows);
  }

  static std::uint64_t bytes(std::uint64_t rows) {
    return 2 * room_for(rows) * sizeof(std::uint32_t);
  }

  // Batch is 1 for the naive shape, and 4 for the unrolled one.
  template <std::size_t Batch>
  [[gnu::noinline]] void build(Rows rows) {
    if (rows.size() > next_.size()) reserve(rows.size());  // Only keys that crowd a partition.
    rows_ = rows.data();
    hash_ = FoldedHash(ceil_log2(rows.size()));
    const View view = this->view();
    std::uint32_t* const heads = heads_.data();
    std::uint32_t* const next = next_.data();
    for (std::size_t bucket = 0; bucket < view.hash.buckets(); ++bucket) heads[bucket] = 0;

    // Links are row numbers from 1, so that 0 ends a chain.
    const auto link = [&](std::size_t row, std::size_t bucket) {
      next[row] = heads[bucket];
      heads[bucket] = static_cast<std::uint32_t>(row + 1);
    };
    std::size_t row = 0;
    for (; row + Batch <= rows.size(); row += Batch) {
      std::size_t buckets[Batch];
      unroll<Batch>(
          [&](std::size_t i) { buckets[i] = in_register(view.bucket(rows[row + i].key)); });
      unroll<Batch>([&](std::size_t i) { link(row + i, buckets[i]); });
    }
    for (; row < rows.size(); ++row) link(row, view.bucket(rows[row].key));
  }

  template <class Sink>
  void probe(Rows rows, Sink& sink) const {
    const View view = this->view();
    for (const Tuple row : rows) {
      for (std::size_t hit = view.heads[view.bucket(row.key)]; hit != 0; hit = view.next[hit - 1]) {
        const Tuple candidate = view.rows[hit - 1];
        if (candidate.key == row.key) sink.add(row, candidate.payload);
      }
    }
  }

 private:
  // A local copy of the members, which the compiler need not reload after each store.
  struct View {
    const Tuple* rows;
    const std::uint32_t* heads;
    const std::uint32_t* next;
    FoldedHash hash;
    unsigned skip;

    [[nodiscard]] std::size_t bucket(std::uint32_t key) const { return hash(key >> skip); }
  };

  [[nodiscard]] View view() const { return {rows_, heads_.data(), next_.data(), hash_, skip_}; }

  static std::uint64_t room_for(std::uint64_t rows) {
    return pow2(ceil_log2(rows + rows / 16 + 64));
  }

  void reserve(std::size_t rows) {
    heads_ = {};
    next_ = {};
    heads_ = Buffer<std::uint32_t>(room_for(rows));
    next_ = Buffer<std::uint32_t>(room_for(rows));
  }

  Buffer<std::uint32_t> heads_;
  Buffer<std::uint32_t> next_;
  const Tuple* rows_ = nullptr;
  FoldedHash hash_{1};
  unsigned skip_;
};

// One table for each thread, sized for an even spread of `rows` over the partitions.
inline std::vector<ChainTable> chain_tables(unsigned threads, std::size_t rows, unsigned bits) {
  std::vector<ChainTable> tables;
  tables.reserve(threads);
  for (unsigned i = 0; i < threads; ++i) tables.emplace_back(rows >> bits, bits);
  return tables;
}

// With keys that are not known to be dense, all rows may land in one partition.
inline std::uint64_t chain_tables_bytes(unsigned threads, std::uint64_t rows, unsigned bits,
                                        bool dense) {
  return threads * ChainTable::bytes(rows >> bits) + (dense ? 0 : ChainTable::bytes(rows));
}

}  // namespace sgxbench::join
