#include "join/partition.hpp"

#include "harness/unroll.hpp"

namespace sgxbench::join {
namespace {

void copy_naive(Rows rows, Radix radix, std::uint32_t* cursors, Tuple* out) {
  for (const Tuple& row : rows) out[cursors[radix(row.key)]++] = row;
}

// All bins first, then all positions, then all rows: the store addresses of each step are
// worked out side by side, and not one after another.
void copy_unrolled(Rows rows, Radix radix, std::uint32_t* cursors, Tuple* out) {
  constexpr std::size_t batch = 6;
  const Tuple* row = rows.data();
  for (const Tuple* end = row + rows.size() / batch * batch; row != end; row += batch) {
    std::size_t at[batch];
    unroll<batch>([&](std::size_t i) { at[i] = in_register(radix(row[i].key)); });
    unroll<batch>([&](std::size_t i) { at[i] = in_register(std::size_t{cursors[at[i]]++}); });
    unroll<batch>([&](std::size_t i) { out[at[i]] = row[i]; });
  }
  copy_naive(rows.last(rows.size() % batch), radix, cursors, out);
}

// Threads' counters never share a pair of cache lines, which are fetched together.
std::size_t stride_for(std::size_t bins) {
  constexpr std::size_t counters = 2 * cache_line_bytes / sizeof(std::uint32_t);
  return ceil_div(bins, counters) * counters;
}

void count_afresh(const Pass& pass, Rows rows, std::uint32_t* counts) {
  for (std::size_t bin = 0; bin < pass.radix.bins(); ++bin) counts[bin] = 0;
  pass.loops.count(rows, pass.radix, counts);
}

}  // namespace

Loops Loops::naive() { return {count_naive, copy_naive}; }

Loops Loops::unrolled() { return {count_unrolled(), copy_unrolled}; }

SerialPartitioner::SerialPartitioner(const Pass& pass)
    : pass_(pass), counts_(pass.radix.bins()), cursors_(pass.radix.bins()) {}

void SerialPartitioner::run(Worker& worker, Rows rows, Tuple* out) {
  worker.start_lap();
  count_afresh(pass_, rows, counts_.data());
  worker.lap(pass_.histogram_phase);
  std::size_t next = 0;
  for (std::size_t bin = 0; bin < counts_.size(); ++bin) {
    cursors_[bin] = static_cast<std::uint32_t>(next);
    next += counts_[bin] + pass_.padding_rows;
  }
  out_ = out;
  pass_.loops.copy(rows, pass_.radix, cursors_.data(), out);
  worker.lap(pass_.copy_phase);
}

Rows SerialPartitioner::partition(std::size_t bin) const {
  return {out_ + cursors_[bin] - counts_[bin], counts_[bin]};
}

TeamPartitioner::TeamPartitioner(const Pass& pass, unsigned threads)
    : pass_(pass),
      stride_(stride_for(pass.radix.bins())),
      counts_(stride_ * threads),
      cursors_(stride_ * threads),
      partitions_(pass.radix.bins()) {}

std::uint64_t TeamPartitioner::bytes(std::size_t bins, unsigned threads) {
  return 2 * stride_for(bins) * threads * sizeof(std::uint32_t) + bins * sizeof(Range);
}

void TeamPartitioner::run(Worker& worker, Rows rows, Tuple* out) {
  const Rows mine = worker.share(rows);
  worker.start_lap();
  count_afresh(pass_, mine, &counts_[stride_ * worker.id()]);
  worker.lap(pass_.histogram_phase);
  worker.sync();

  std::uint32_t* const cursors = &cursors_[stride_ * worker.id()];
  std::size_t next = 0;
  for (std::size_t bin = 0; bin < partitions_.size(); ++bin) {
    const std::size_t begin = next;
    for (unsigned thread = 0; thread < worker.count(); ++thread) {
      if (thread == worker.id()) cursors[bin] = static_cast<std::uint32_t>(next);
      next += counts_[stride_ * thread + bin];
    }
    if (worker.id() == 0) partitions_[bin] = {begin, next};
    next += pass_.padding_rows;
  }
  pass_.loops.copy(mine, pass_.radix, cursors, out);
  worker.lap(pass_.copy_phase);
  worker.sync();
}

}  // namespace sgxbench::join
