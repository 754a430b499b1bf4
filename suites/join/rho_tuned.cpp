// Our own radix join: one streaming pass over each input, then a direct table a partition.
#include <algorithm>

#include "join/algorithms.hpp"
#include "join/slot_table.hpp"
#include "join/stream_partition.hpp"

namespace sgxbench::join {
namespace {

constexpr Phase copy_phase{2, "copy_1"};

// 2^15 slots are 256 KiB, which leaves any L2 cache room for the rows that stream through it.
constexpr unsigned slot_bits = 15;
// Beyond this the staging areas outgrow the L2 cache, which costs more than larger tables do.
constexpr unsigned max_partition_bits = 12;

Split split_for(std::uint64_t build_rows, unsigned threads, unsigned radix_bits) {
  const unsigned key_bits = ceil_log2(build_rows);
  const unsigned to_fit = std::min(std::max(key_bits, slot_bits) - slot_bits, max_partition_bits);
  const unsigned bits = radix_bits != 0 ? radix_bits : std::max(to_fit, ceil_log2(threads) + 2);
  return {FoldedHash(std::max(key_bits, bits)), bits};
}

std::vector<StreamPartitioner> partitioners(Split split, std::size_t rows, unsigned threads) {
  std::vector<StreamPartitioner> all;
  all.reserve(threads);
  for (unsigned id = 0; id < threads; ++id)
    all.emplace_back(split, piece(rows, id, threads).size());
  return all;
}

}  // namespace

Timing tuned_rho(const Join& join, unsigned radix_bits) {
  const Split split = split_for(join.build.size(), join.threads, radix_bits);
  std::vector<StreamPartitioner> build = partitioners(split, join.build.size(), join.threads);
  std::vector<StreamPartitioner> probe = partitioners(split, join.probe.size(), join.threads);
  std::vector<SlotTable> tables;
  tables.reserve(join.threads);
  for (unsigned id = 0; id < join.threads; ++id) tables.emplace_back(split);
  TaskQueue<std::size_t> tasks(split.partitions());
  for (std::size_t partition = 0; partition < split.partitions(); ++partition)
    tasks.push(partition);

  return run_team(join.threads, [&](Worker& worker) {
    build[worker.id()].run(worker.share(join.build));
    probe[worker.id()].run(worker.share(join.probe));
    worker.lap(copy_phase);
    worker.sync();

    SlotTable& table = tables[worker.id()];
    while (const auto partition = tasks.pop()) {
      table.clear();
      for (const StreamPartitioner& part : build) {
        part.each_block(*partition, [&](Rows rows, Rows next) { table.insert(rows, next); });
      }
      table.seal(*partition);
      worker.lap(build_phase);
      for (const StreamPartitioner& part : probe) {
        part.each_block(*partition, [&](Rows rows, Rows next) {
          join.output->emit(worker, [&](auto& sink) { table.probe(rows, next, sink); });
        });
      }
      worker.lap(probe_phase);
    }
  });
}

std::uint64_t tuned_rho_bytes(const Size& size, unsigned radix_bits) {
  const Split split = split_for(size.build_rows, size.threads, radix_bits);
  const auto share = [&](std::uint64_t rows) {
    return StreamPartitioner::bytes(split, ceil_div(rows, size.threads));
  };
  // At worst every row of R is displaced in one partition, into a buffer that doubles.
  const std::uint64_t crowded =
      2 * size.build_rows * sizeof(Tuple) + ChainTable::bytes(size.build_rows);
  return size.threads *
             (share(size.build_rows) + share(size.probe_rows) + SlotTable::bytes(split)) +
         (size.dense ? 0 : crowded);
}

}  // namespace sgxbench::join
