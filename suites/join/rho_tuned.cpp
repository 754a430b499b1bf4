// Our own radix join: one streaming pass over each input, then a table in the cache a partition.
#include <algorithm>

#include "join/algorithms.hpp"
#include "join/line_table.hpp"
#include "join/slot_table.hpp"
#include "join/stream_partition.hpp"

namespace sgxbench::join {
namespace {

constexpr Phase copy_phase{2, "copy_1"};

// The slots leave the L2 cache room for the rows that stream through it. They take 512 KiB where
// there is AVX-512, whose servers have at least twice that, and elsewhere 256.
constexpr unsigned slot_bits = vector_rows == 8 ? 17 : 16;
// A row takes four times as much in a LineTable.
constexpr unsigned line_row_bits = 15;
// Beyond this the staging areas outgrow the L2 cache, which costs more than larger tables do.
constexpr unsigned max_partition_bits = 11;
// Up to here a whole table is within the TLB's reach, and is cheaper than partitioning S.
constexpr unsigned max_unpartitioned_bits = 18;

// Whether a sample of the keys would fit a SlotTable. That decides only how they are partitioned.
bool look_close(Rows build) {
  SlotTable::Tally sample;
  for (std::size_t at = 0; at < build.size(); at += ceil_div(build.size(), 64))
    sample += {1, build[at].key, build[at].key};
  return sample.greatest - sample.least < pow2(ceil_log2(build.size()));
}

Split split_for(const Size& size, unsigned radix_bits, bool close_keys) {
  const unsigned key_bits = ceil_log2(size.build_rows);
  if (radix_bits != 0) return {key_bits, radix_bits, close_keys};
  // With no partitions, each thread builds the whole table for itself.
  if (key_bits <= max_unpartitioned_bits && size.probe_rows >= 4 * size.build_rows * size.threads)
    return {key_bits, 0};
  const unsigned table_bits = close_keys ? slot_bits : line_row_bits;
  const unsigned to_fit = std::min(std::max(key_bits, table_bits) - table_bits, max_partition_bits);
  // Each thread should get several, unless their staging areas would rival its share of the rows.
  const unsigned to_share =
      std::min(ceil_log2(size.threads) + 4,
               ceil_log2((size.build_rows + size.probe_rows) / size.threads / 4096));
  return {key_bits, std::max({to_fit, to_share, 1U}), close_keys};
}

std::uint64_t line_slots(const Size& size, Split split) {
  return std::max(2 * size.build_rows / split.partitions(), split.slots() / 2);
}

// One thread's tables. `each_build(visit)` and `each_probe(visit)` give one partition's stretches.
class alignas(cache_line_bytes) Joiner {
 public:
  Joiner(const Size& size, Split split, Output& output)
      : output_(&output),
        lines_(line_slots(size, split), 1, split.partition_bits()),
        slots_(split, lines_.memory()) {}

  template <class EachBuild, class EachProbe>
  void join(Worker& worker, EachBuild each_build, EachProbe each_probe) {
    const auto probe = [&](const auto& table) {
      worker.lap(build_phase);
      each_probe([&](Stretch stretch) {
        output_->emit(worker, [&](auto& sink) { table.probe(stretch, sink); });
      });
      worker.lap(probe_phase);
    };
    if (tries_left_ != 0) {
      SlotTable::Tally tally;
      slots_.clear(slots_.all());
      each_build([&](Stretch stretch) { slots_.insert(stretch, tally); });
      if (slots_.seal(tally, slots_.filled(slots_.all()))) {
        tries_left_ = tries;
        return probe(slots_);
      }
      --tries_left_;
    }
    lines_.clear();
    each_build([&](Stretch stretch) { lines_.insert(stretch, 0); });
    lines_.seal();
    probe(lines_);
  }

 private:
  // Keys that collide in so many partitions in a row will do so in the others.
  static constexpr unsigned tries = 3;

  Output* output_;
  LineTable lines_;
  SlotTable slots_;
  unsigned tries_left_ = tries;
};

std::vector<StreamPartitioner> partitioners(Split split, std::size_t rows, unsigned threads) {
  std::vector<StreamPartitioner> all;
  all.reserve(threads);
  for (unsigned id = 0; id < threads; ++id)
    all.emplace_back(split, piece(rows, id, threads).size());
  return all;
}

using Parts = std::span<const StreamPartitioner>;

auto stretches_of(Parts parts, std::size_t partition) {
  return [=](auto visit) {
    for (const StreamPartitioner& part : parts) part.each_block(partition, visit);
  };
}

std::size_t rows_of(Parts parts, std::size_t partition) {
  std::size_t rows = 0;
  for (const StreamPartitioner& part : parts) rows += part.rows(partition);
  return rows;
}

Timing join_partitioned(const Join& join, Split split, std::span<Joiner> joiners) {
  std::vector<StreamPartitioner> build = partitioners(split, join.build.size(), join.threads);
  std::vector<StreamPartitioner> probe = partitioners(split, join.probe.size(), join.threads);
  TaskQueue<std::size_t> ordinary(split.partitions());
  std::vector<std::uint8_t> is_heavy(split.partitions());
  // Skew can put more into one partition than a thread should take at once. Then every thread
  // builds that table, and probes it with the rows that it partitioned itself.
  const auto heavy = [&](std::size_t partition) {
    return rows_of(probe, partition) > std::max(join.probe.size() / (8 * std::size_t{join.threads}),
                                                join.threads * rows_of(build, partition));
  };

  return run_team(join.threads, [&](Worker& worker) {
    const unsigned id = worker.id();
    build[id].run(worker.share(join.build));
    probe[id].run(worker.share(join.probe));
    worker.lap(copy_phase);
    worker.sync();
    const Range mine = worker.share(split.partitions());
    for (std::size_t partition = mine.begin; partition < mine.end; ++partition) {
      is_heavy[partition] = static_cast<std::uint8_t>(heavy(partition));
      if (is_heavy[partition] == 0) ordinary.push(partition);
    }
    worker.sync();

    const auto join_one = [&](std::size_t partition, Parts probing) {
      joiners[id].join(worker, stretches_of(build, partition), stretches_of(probing, partition));
    };
    for (std::size_t partition = 0; partition < split.partitions(); ++partition) {
      if (is_heavy[partition] != 0) join_one(partition, {&probe[id], 1});
    }
    while (const auto partition = ordinary.pop()) join_one(*partition, probe);
  });
}

std::uint64_t bytes_with(const Size& size, Split split) {
  const auto share = [&](std::uint64_t rows) {
    return split.partitions() > 1 ? StreamPartitioner::bytes(split, ceil_div(rows, size.threads))
                                  : 0;
  };
  // At worst all of R is spilled. Every thread builds a partition only if S has as many rows for
  // each of them.
  const std::uint64_t spilled =
      size.build_rows + std::min(size.threads * size.build_rows, size.probe_rows);
  constexpr std::uint64_t part_pages = 16 * platform::page_bytes;
  return size.threads * (share(size.build_rows) + share(size.probe_rows) +
                         LineTable::bytes(line_slots(size, split), 1) + part_pages) +
         (size.dense ? 0 : LineTable::spill_bytes(spilled));
}

}  // namespace

Timing tuned_rho(const Join& join, unsigned radix_bits) {
  const Size size{join.build.size(), join.probe.size(), join.threads, false};
  const Split split = split_for(size, radix_bits, look_close(join.build));
  std::vector<Joiner> joiners;
  joiners.reserve(join.threads);
  for (unsigned id = 0; id < join.threads; ++id) joiners.emplace_back(size, split, *join.output);
  if (split.partitions() > 1) return join_partitioned(join, split, joiners);

  const auto all = [](Rows rows) { return [rows](auto visit) { visit(Stretch{rows}); }; };
  return run_team(join.threads, [&](Worker& worker) {
    joiners[worker.id()].join(worker, all(join.build), all(worker.share(join.probe)));
  });
}

std::uint64_t tuned_rho_bytes(const Size& size, unsigned radix_bits) {
  return std::max(bytes_with(size, split_for(size, radix_bits, true)),
                  bytes_with(size, split_for(size, radix_bits, size.dense)));
}

}  // namespace sgxbench::join
