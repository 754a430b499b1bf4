// The hash join on one shared table with latched buckets (Blanas et al., 2011).
#include <vector>

#include "harness/spin_lock.hpp"
#include "harness/unroll.hpp"
#include "join/algorithms.hpp"
#include "join/hash.hpp"

namespace sgxbench::join {
namespace {

struct alignas(32) Bucket {
  static constexpr std::uint32_t capacity = 2;

  SpinLock latch;
  std::uint32_t count;
  Tuple rows[capacity];
  Bucket* next;
};

// One thread's overflow buckets. The paper's dense keys need none, so they come on demand.
class alignas(cache_line_bytes) Overflow {
 public:
  static constexpr std::size_t slab_buckets = 16384;

  Overflow() { slabs_.emplace_back(slab_buckets); }

  // Makes sure that take() cannot fail, so that no latch is held when memory runs out.
  void replenish() {
    if (used_ < slab_buckets) return;
    slabs_.emplace_back(slab_buckets);
    used_ = 0;
  }
  Bucket* take() { return &slabs_.back()[used_++]; }

 private:
  std::vector<Buffer<Bucket>> slabs_;
  std::size_t used_ = 0;
};

// Releases the latch, if it is held.
[[gnu::noinline]] void insert_past_full(Bucket& head, Tuple row, Overflow& overflow) {
  if (head.next == nullptr || head.next->count == Bucket::capacity) {
    Bucket* const fresh = overflow.take();
    fresh->next = std::exchange(head.next, fresh);
  }
  head.next->rows[head.next->count++] = row;
  head.latch.unlock();
  overflow.replenish();
}

template <bool Latched>
inline void insert(Bucket& bucket, Tuple row, Overflow& overflow) {
  if constexpr (Latched) bucket.latch.lock();
  if (bucket.count == Bucket::capacity) [[unlikely]] {
    insert_past_full(bucket, row, overflow);
    return;
  }
  bucket.rows[bucket.count++] = row;
  if constexpr (Latched) bucket.latch.unlock();
}

template <class Sink>
inline void search_chain(const Bucket* bucket, Tuple row, Sink& sink) {
  for (; bucket != nullptr; bucket = bucket->next) {
    for (std::uint32_t slot = 0; slot < bucket->count; ++slot) {
      sink.add_if(bucket->rows[slot].key == row.key, row, bucket->rows[slot].payload);
    }
  }
}

// No branch depends on the bucket's rows, so several buckets' cache misses can overlap. Empty
// slots hold the key 0, so only that key needs the count.
template <class Sink>
inline void search_branch_free(const Bucket& bucket, Tuple row, Sink& sink) {
  if (row.key == 0 || bucket.next != nullptr) [[unlikely]]
    return search_chain(&bucket, row, sink);
  for (const Tuple& slot : bucket.rows) sink.add_if(slot.key == row.key, row, slot.payload);
}

struct Table {
  Bucket* buckets;
  FoldedHash hash;

  Bucket* operator[](std::uint32_t key) const { return buckets + hash(key); }
};

// The two variants are two ways to bring each row to its bucket.

template <class Visit>
void one_by_one(Table table, Rows rows, Visit visit) {
  for (const Tuple row : rows) visit(*table[row.key], row);
}

template <std::size_t Batch, class Visit>
void in_batches(Table table, Rows rows, Visit visit) {
  const Tuple* row = rows.data();
  for (const Tuple* end = row + rows.size() / Batch * Batch; row != end; row += Batch) {
    Bucket* buckets[Batch];
    unroll<Batch>([&](std::size_t i) { buckets[i] = in_register(table[row[i].key]); });
    unroll<Batch>([&](std::size_t i) { visit(*buckets[i], row[i]); });
  }
  one_by_one(table, rows.last(rows.size() % Batch), visit);
}

template <bool Latched>
void build(Table table, Rows rows, Variant variant, Overflow& overflow) {
  const auto visit = [&](Bucket& bucket, Tuple row) { insert<Latched>(bucket, row, overflow); };
  if (variant == Variant::naive) return one_by_one(table, rows, visit);
  in_batches<10>(table, rows, visit);
}

void probe(Table table, Rows rows, Variant variant, Output& output, const Worker& worker) {
  if (variant == Variant::naive) {
    return output.emit(worker, [=](auto& sink) {
      one_by_one(table, rows,
                 [&](const Bucket& bucket, Tuple row) { search_chain(&bucket, row, sink); });
    });
  }
  output.emit(worker, [=](auto& sink) {
    in_batches<4>(table, rows,
                  [&](const Bucket& bucket, Tuple row) { search_branch_free(bucket, row, sink); });
  });
}

FoldedHash hash_for(std::uint64_t build_rows) {
  return FoldedHash(ceil_log2(ceil_div(build_rows, Bucket::capacity)));
}

}  // namespace

Timing pht(const Join& join, Variant variant) {
  if (variant == Variant::tuned) return tuned_pht(join);
  const FoldedHash hash = hash_for(join.build.size());
  Buffer<Bucket> buckets(hash.buckets());
  std::vector<Overflow> overflows(join.threads);
  const Table table{buckets.data(), hash};
  // A latch is a fence: it would keep one thread's misses from overlapping even without SSBD.
  const auto fill = join.threads == 1 ? build<false> : build<true>;
  return run_team(join.threads, [&](Worker& worker) {
    fill(table, worker.share(join.build), variant, overflows[worker.id()]);
    worker.lap(build_phase);
    worker.sync();
    probe(table, worker.share(join.probe), variant, *join.output, worker);
    worker.lap(probe_phase);
  });
}

std::uint64_t pht_bytes(const Size& size, Variant variant) {
  if (variant == Variant::tuned) return tuned_pht_bytes(size);
  const std::uint64_t overflow = size.dense ? 0 : size.build_rows / Bucket::capacity;
  return (hash_for(size.build_rows).buckets() + overflow + size.threads * Overflow::slab_buckets) *
         sizeof(Bucket);
}

}  // namespace sgxbench::join
