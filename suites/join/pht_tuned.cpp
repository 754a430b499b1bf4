// Our own hash join on one shared table, which takes no latch.
#include <algorithm>

#include "join/algorithms.hpp"
#include "join/line_table.hpp"

namespace sgxbench::join {
namespace {

// Emptier lines are full less often, but the table may take only a quarter more than the inputs.
std::uint64_t slots_for(std::uint64_t build_rows, std::uint64_t probe_rows) {
  return std::min(2 * build_rows, (build_rows + probe_rows) * 5 / 4);
}

}  // namespace

Timing tuned_pht(const Join& join) {
  LineTable table(slots_for(join.build.size(), join.probe.size()), join.threads, 0);
  return run_team(join.threads, [&](Worker& worker) {
    table.insert({worker.share(join.build)}, worker.id());
    worker.lap(build_phase);
    worker.sync();
    if (worker.id() == 0) table.seal();
    worker.lap(build_phase);
    worker.sync();
    join.output->emit(worker, [&](auto& sink) { table.probe({worker.share(join.probe)}, sink); });
    worker.lap(probe_phase);
  });
}

std::uint64_t tuned_pht_bytes(const Size& size) {
  return LineTable::bytes(slots_for(size.build_rows, size.probe_rows), size.threads) +
         (size.dense ? 0 : LineTable::spill_bytes(size.build_rows));
}

}  // namespace sgxbench::join
