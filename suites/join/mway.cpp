// The multi-way sort-merge join (Kim et al., 2009): partition, sort cache-sized runs, merge them
// all at once, and match. It is scalar, like the one that the paper measures.
#include "join/algorithms.hpp"
#include "join/merge.hpp"
#include "join/partition.hpp"

namespace sgxbench::join {
namespace {

constexpr Phase partition_phase{0, "partition"};
constexpr Phase sort_phase{1, "sort"};
constexpr Phase merge_phase{2, "merge"};
constexpr Phase match_phase{3, "match"};

Pass partition_pass() {
  return {Loops::naive(), Radix::of(7), line_padding_rows, partition_phase, partition_phase};
}

struct Side {
  Side(Rows rows, unsigned threads)
      : input(rows),
        runs(partition_pass().output_rows(rows.size())),
        merged(runs.size()),
        partitioner(partition_pass(), threads) {}

  Rows input;
  Buffer<Tuple> runs;
  Buffer<Tuple> merged;
  TeamPartitioner partitioner;
};

struct Sorter {
  explicit Sorter(std::size_t most_rows) : spare(run_rows), tournament(contenders_for(most_rows)) {}

  Rows sorted(Worker& worker, Side& side, std::size_t bin) {
    const Range range = side.partitioner.partition(bin);
    sort_runs(range.of(side.runs.span()), spare.data());
    worker.lap(sort_phase);
    merge_runs(range.of(side.runs.span()), &side.merged[range.begin], tournament.data());
    worker.lap(merge_phase);
    return range.of(side.merged.span());
  }

  Buffer<Tuple> spare;
  Buffer<Contender> tournament;
};

template <class Sink>
void match_sorted(Rows build, Rows probe, Sink& sink) {
  std::size_t first = 0;
  for (const Tuple row : probe) {
    while (first < build.size() && build[first].key < row.key) ++first;
    for (std::size_t i = first; i < build.size() && build[i].key == row.key; ++i) {
      sink.add(row, build[i].payload);
    }
  }
}

}  // namespace

Timing mway(const Join& join) {
  Side build(join.build, join.threads);
  Side probe(join.probe, join.threads);
  std::vector<Sorter> sorters;
  sorters.reserve(join.threads);
  for (unsigned i = 0; i < join.threads; ++i) {
    sorters.emplace_back(std::max(join.build.size(), join.probe.size()));
  }
  const std::size_t bins = partition_pass().radix.bins();
  TaskQueue<std::size_t> partitions(bins);
  for (std::size_t bin = 0; bin < bins; ++bin) partitions.push(bin);

  return run_team(join.threads, [&](Worker& worker) {
    for (Side* side : {&build, &probe})
      side->partitioner.run(worker, side->input, side->runs.data());
    while (const auto bin = partitions.pop()) {
      const Rows left = sorters[worker.id()].sorted(worker, build, *bin);
      const Rows right = sorters[worker.id()].sorted(worker, probe, *bin);
      join.output->emit(worker, [&](auto& sink) { match_sorted(left, right, sink); });
      worker.lap(match_phase);
    }
  });
}

std::uint64_t mway_bytes(const Size& size) {
  const std::uint64_t sorter =
      run_rows * sizeof(Tuple) +
      contenders_for(size.build_rows + size.probe_rows) * sizeof(Contender);
  return 2 * size.input_bytes() + size.threads * sorter;
}

}  // namespace sgxbench::join
