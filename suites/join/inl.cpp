// The index nested-loop join. As in the authors' code, the index is on S, and R looks up in it.
#include "join/algorithms.hpp"
#include "join/btree.hpp"
#include "join/partition.hpp"

namespace sgxbench::join {
namespace {

constexpr Phase index_phase{0, "index"};
constexpr unsigned digit_bits = 11;  // Three digits cover a key.

// Sorts by three stable radix passes, and loads a tree over the result.
class IndexBuilder {
 public:
  IndexBuilder(Rows rows, unsigned threads)
      : rows_(rows), sorted_(rows.size()), spare_(rows.size()), tree_(rows.size()) {
    for (unsigned shift = 0; shift < 32; shift += digit_bits) {
      const Pass pass{Loops::unrolled(), Radix::of(digit_bits, shift), 0, index_phase, index_phase};
      digits_.emplace_back(pass, threads);
    }
  }

  void work(Worker& worker) {
    digits_[0].run(worker, rows_, sorted_.data());
    digits_[1].run(worker, sorted_.span(), spare_.data());
    digits_[2].run(worker, spare_.span(), sorted_.data());
    if (worker.id() == 0) tree_.load(sorted_.span());
    worker.lap(index_phase);
    worker.sync();
  }

  [[nodiscard]] const BTree& tree() const { return tree_; }

 private:
  Rows rows_;
  Buffer<Tuple> sorted_;
  Buffer<Tuple> spare_;
  std::vector<TeamPartitioner> digits_;
  BTree tree_;
};

template <class Sink>
void look_up(const BTree& index, Rows outer, Sink& sink) {
  for (const Tuple row : outer) {
    for (const Tuple inner : index.from(row.key)) {
      if (inner.key != row.key) break;
      sink.add(inner, row.payload);
    }
  }
}

}  // namespace

Timing inl(const Join& join, Index index) {
  IndexBuilder builder(join.probe, join.threads);
  if (index == Index::existing)
    run_team(join.threads, [&](Worker& worker) { builder.work(worker); });
  return run_team(join.threads, [&](Worker& worker) {
    if (index == Index::on_the_clock) builder.work(worker);
    join.output->emit(worker,
                      [&](auto& sink) { look_up(builder.tree(), worker.share(join.build), sink); });
    worker.lap(probe_phase);
  });
}

std::uint64_t inl_bytes(const Size& size) {
  return 2 * size.probe_rows * sizeof(Tuple) + BTree::bytes(size.probe_rows) +
         3 * TeamPartitioner::bytes(pow2(digit_bits), size.threads);
}

}  // namespace sgxbench::join
