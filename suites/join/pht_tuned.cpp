// Our own hash join on one shared table, which takes no latch.
#include <algorithm>
#include <array>

#include "join/algorithms.hpp"
#include "join/line_table.hpp"

namespace sgxbench::join {
namespace {

// Emptier lines are full less often, but the table may take only a quarter more than the inputs.
std::uint64_t slots_for(const Size& size) {
  return std::min(2 * size.build_rows, (size.build_rows + size.probe_rows) * 5 / 4);
}

// In a table of more than 128 MiB, a row's page walk costs more than sorting it. All the batches
// together take at most a 32nd of the inputs' memory.
std::size_t batch_rows_for(const Size& size) {
  if (slots_for(size) <= pow2(24)) return 0;
  return std::min<std::size_t>(pow2(20), (size.build_rows + size.probe_rows) / 32 / size.threads);
}

// Calls visit for batches of the rows, each ordered by the part of the table that they go to.
// With no room for a batch, it is called once, for the rows as they are.
template <class Visit>
void in_table_order(Rows rows, std::span<Tuple> batch, Visit visit) {
  if (batch.empty()) return visit(Stretch{rows});
  constexpr unsigned part_bits = 8;
  const auto part = [](Tuple row) { return LineTable::position(row.key) >> (32 - part_bits); };
  for (std::size_t at = 0; at < rows.size(); at += batch.size()) {
    const Rows some = rows.subspan(at, std::min(batch.size(), rows.size() - at));
    std::array<std::uint32_t, pow2(part_bits)> cursors;
    for (std::uint32_t& cursor : cursors) cursor = 0;  // `{}` would call memset.
    for (const Tuple row : some) ++cursors[part(row)];
    std::uint32_t before = 0;
    for (std::uint32_t& cursor : cursors) before += std::exchange(cursor, before);
    for (const Tuple row : some) batch[cursors[part(row)]++] = row;
    visit(Stretch{batch.first(some.size())});
  }
}

}  // namespace

Timing tuned_pht(const Join& join, std::size_t batch_rows) {
  const Size size{join.build.size(), join.probe.size(), join.threads, false};
  LineTable table(slots_for(size), join.threads, 0);
  Buffer<Tuple> batches(join.threads * (batch_rows != 0 ? batch_rows : batch_rows_for(size)));
  return run_team(join.threads, [&](Worker& worker) {
    const std::span<Tuple> batch = worker.share(batches.span());
    in_table_order(worker.share(join.build), batch,
                   [&](Stretch rows) { table.insert(rows, worker.id()); });
    worker.lap(build_phase);
    worker.sync();
    if (worker.id() == 0) table.seal();
    worker.lap(build_phase);
    worker.sync();
    in_table_order(worker.share(join.probe), batch, [&](Stretch rows) {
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
