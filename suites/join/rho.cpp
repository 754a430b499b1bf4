// The radix join as the paper runs it (Manegold et al., 2002; parallel after Kim et al., 2009).
#include <algorithm>

#include "join/algorithms.hpp"
#include "join/chain_table.hpp"
#include "join/partition.hpp"

namespace sgxbench::join {
namespace {

// A quarter of the paper's 1.25 MB L2 cache. It does not follow the host's, so that a series
// means the same work everywhere.
constexpr std::uint64_t partition_rows = 40'960;

struct Plan {
  unsigned bits;
  bool two_passes;
  Pass first;
  Pass second;
};

Plan plan_for(std::uint64_t build_rows, unsigned threads, const RhoOptions& options) {
  const unsigned bits =
      options.radix_bits != 0
          ? options.radix_bits
          : ceil_log2(std::max<std::uint64_t>(threads, ceil_div(build_rows, partition_rows)));
  const unsigned first_bits = bits / options.passes;
  const Loops loops = options.variant == Variant::naive ? Loops::naive() : Loops::unrolled();
  const Pass second{loops,
                    Radix::of(bits - first_bits, first_bits),
                    line_padding_rows,
                    {4, "histogram_2"},
                    {5, "copy_2"}};
  // The first pass leaves room for the second's padding, so both use the same offsets.
  const Pass first{loops,
                   Radix::of(first_bits),
                   second.output_rows(line_padding_rows),
                   {2, "histogram_1"},
                   {3, "copy_1"}};
  return {bits, options.passes == 2, first, second};
}

// One relation on its way through the passes.
struct Side {
  Side(Rows rows, const Plan& plan, unsigned threads)
      : input(rows),
        after_first(plan.first.output_rows(rows.size())),
        after_second(plan.two_passes ? after_first.size() : 0),
        first(plan.first, threads) {
    for (unsigned i = 0; i < threads; ++i) second.emplace_back(plan.second);
  }

  [[nodiscard]] Rows partition(std::size_t bin) const {
    return first.partition(bin).of(after_first.span());
  }

  const SerialPartitioner& split_again(Worker& worker, std::size_t bin) {
    SerialPartitioner& mine = second[worker.id()];
    mine.run(worker, partition(bin), after_second.data() + first.partition(bin).begin);
    return mine;
  }

  Rows input;
  Buffer<Tuple> after_first;
  Buffer<Tuple> after_second;
  TeamPartitioner first;
  std::vector<SerialPartitioner> second;
};

struct JoinTask {
  Rows build;
  Rows probe;
};

class RadixJoin {
 public:
  RadixJoin(const Join& join, const RhoOptions& options)
      : plan_(plan_for(join.build.size(), join.threads, options)),
        unrolled_(options.variant == Variant::unrolled),
        output_(join.output),
        build_(join.build, plan_, join.threads),
        probe_(join.probe, plan_, join.threads),
        tables_(chain_tables(join.threads, join.build.size(), plan_.bits)),
        to_split_(plan_.first.radix.bins(), options.queue),
        to_join_(pow2(plan_.bits), options.queue) {}

  void work(Worker& worker) {
    for (Side* side : {&build_, &probe_})
      side->first.run(worker, side->input, side->after_first.data());
    if (worker.id() == 0) queue_first_partitions();
    worker.sync();
    while (const auto bin = to_split_.pop()) split_again(worker, *bin);
    worker.sync();
    while (const auto task = to_join_.pop()) join_partition(worker, *task);
  }

 private:
  void queue_join(Rows build, Rows probe) {
    if (!build.empty() && !probe.empty()) to_join_.push({build, probe});
  }

  void queue_first_partitions() {
    for (std::size_t bin = 0; bin < plan_.first.radix.bins(); ++bin) {
      if (plan_.two_passes) {
        to_split_.push(bin);
      } else {
        queue_join(build_.partition(bin), probe_.partition(bin));
      }
    }
  }

  void split_again(Worker& worker, std::size_t first_bin) {
    const SerialPartitioner& build = build_.split_again(worker, first_bin);
    const SerialPartitioner& probe = probe_.split_again(worker, first_bin);
    for (std::size_t bin = 0; bin < plan_.second.radix.bins(); ++bin) {
      queue_join(build.partition(bin), probe.partition(bin));
    }
  }

  void join_partition(Worker& worker, const JoinTask& task) {
    ChainTable& table = tables_[worker.id()];
    worker.start_lap();
    if (unrolled_) {
      table.build<4>(task.build);
    } else {
      table.build<1>(task.build);
    }
    worker.lap(build_phase);
    output_->emit(worker, [&](auto& sink) { table.probe(task.probe, sink); });
    worker.lap(probe_phase);
  }

  Plan plan_;
  bool unrolled_;
  Output* output_;
  Side build_;
  Side probe_;
  std::vector<ChainTable> tables_;
  TaskQueue<std::size_t> to_split_;
  TaskQueue<JoinTask> to_join_;
};

}  // namespace

Timing rho(const Join& join, const RhoOptions& options) {
  if (options.variant == Variant::tuned) return tuned_rho(join, options.radix_bits);
  RadixJoin radix_join(join, options);
  return run_team(join.threads, [&](Worker& worker) { radix_join.work(worker); });
}

std::uint64_t rho_bytes(const Size& size, const RhoOptions& options) {
  if (options.variant == Variant::tuned) return tuned_rho_bytes(size, options.radix_bits);
  const Plan plan = plan_for(size.build_rows, size.threads, options);
  const std::uint64_t copy_rows =
      plan.first.output_rows(size.build_rows) + plan.first.output_rows(size.probe_rows);
  return options.passes * copy_rows * sizeof(Tuple) + pow2(plan.bits) * sizeof(JoinTask) +
         2 * TeamPartitioner::bytes(plan.first.radix.bins(), size.threads) +
         chain_tables_bytes(size.threads, size.build_rows, plan.bits, size.dense);
}

}  // namespace sgxbench::join
