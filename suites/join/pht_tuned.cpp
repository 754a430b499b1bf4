// Our own hash join on one shared table, which takes no latch.
#include <algorithm>
#include <vector>

#include "join/algorithms.hpp"
#include "join/line_table.hpp"
#include "join/slot_table.hpp"
#include "join/table_order.hpp"

namespace sgxbench::join {
namespace {

// Emptier lines are full less often, but the table may take only a quarter more than the inputs.
std::uint64_t slots_for(const Size& size) {
  return std::min(2 * size.build_rows, (size.build_rows + size.probe_rows) * 5 / 4);
}

// With more than 2^23 build rows, a row's page walk costs more than sorting it. All the batches
// together take at most a 32nd of the inputs' memory.
std::size_t batch_rows_for(const Size& size) {
  if (slots_for(size) <= pow2(24)) return 0;
  return std::min<std::size_t>(pow2(20), (size.build_rows + size.probe_rows) / 32 / size.threads);
}

// Tries a slot for each key, in the memory of the table for any keys.
class SlotJoin {
 public:
  SlotJoin(const Join& join, LineTable& lines)
      : join_(&join),
        table_({ceil_log2(join.build.size()), 0}, lines.memory()),
        parts_(join.threads) {}

  // Every worker calls it, and all get the same answer. If false, the memory is zero again.
  bool work(Worker& worker, std::span<Tuple> batch) {
    const auto position = [shift = 32 - ceil_log2(table_.all().size())](std::uint32_t key) {
      return key << shift;
    };
    Part& mine = parts_[worker.id()];
    const Range slots = worker.share(table_.all().size());
    const auto insert = [&](Stretch rows) { table_.insert(rows, mine.tally); };
    // A few keys are mostly enough to show that they lie too far apart.
    const Rows build = worker.share(join_->build);
    const std::size_t few = std::min<std::size_t>(build.size(), 64);
    insert({build.first(few)});
    if (table_.spans(mine.tally)) in_table_order(build.subspan(few), batch, position, insert);
    worker.lap(build_phase);
    worker.sync();
    mine.filled = table_.filled(slots);
    worker.lap(build_phase);
    worker.sync();

    Part all;
    for (const Part& part : parts_) {
      all.tally += part.tally;
      all.filled += part.filled;
    }
    SlotTable table = table_;
    if (!table.seal(all.tally, all.filled)) {
      table.clear(slots);
      worker.lap(build_phase);
      worker.sync();
      return false;
    }
    in_table_order(worker.share(join_->probe), batch, position, [&](Stretch rows) {
      join_->output->emit(worker, [&](auto& sink) { table.probe(rows, sink); });
    });
    worker.lap(probe_phase);
    return true;
  }

 private:
  struct alignas(cache_line_bytes) Part {
    SlotTable::Tally tally;
    std::size_t filled = 0;
  };

  const Join* join_;
  SlotTable table_;
  std::vector<Part> parts_;
};

}  // namespace

Timing tuned_pht(const Join& join, std::size_t batch_rows) {
  const Size size{join.build.size(), join.probe.size(), join.threads, false};
  LineTable table(slots_for(size), join.threads, 0);
  Buffer<Tuple> batches(join.threads * (batch_rows != 0 ? batch_rows : batch_rows_for(size)));
  SlotJoin slot_join(join, table);
  const auto position = [](std::uint32_t key) { return LineTable::position(key); };
  return run_team(join.threads, [&](Worker& worker) {
    const std::span<Tuple> batch = worker.share(batches.span());
    if (slot_join.work(worker, batch)) return;
    in_table_order(worker.share(join.build), batch, position,
                   [&](Stretch rows) { table.insert(rows, worker.id()); });
    worker.lap(build_phase);
    worker.sync();
    if (worker.id() == 0) table.seal();
    worker.lap(build_phase);
    worker.sync();
    in_table_order(worker.share(join.probe), batch, position, [&](Stretch rows) {
      join.output->emit(worker, [&](auto& sink) { table.probe(rows, sink); });
    });
    worker.lap(probe_phase);
  });
}

std::uint64_t tuned_pht_bytes(const Size& size) {
  return LineTable::bytes(slots_for(size), size.threads) +
         size.threads * batch_rows_for(size) * sizeof(Tuple) +
         (size.dense ? 0 : LineTable::spill_bytes(size.build_rows));
}

}  // namespace sgxbench::join
