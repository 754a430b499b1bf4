#include "join/stream_partition.hpp"

#include <algorithm>

#include "harness/unroll.hpp"
#include "harness/vector.hpp"

namespace sgxbench::join {

// Large blocks read back faster. But each partition leaves one part empty, and that waste is
// kept to an eighth of the rows.
std::size_t StreamPartitioner::block_rows_for(Split split, std::size_t rows) {
  return std::clamp<std::size_t>(pow2(ceil_log2(rows / split.partitions())) / 16, stage_rows, 2048);
}

StreamPartitioner::StreamPartitioner(Split split, std::size_t rows)
    : split_(split),
      block_rows_(block_rows_for(split, rows)),
      stage_(split.partitions() * stage_rows),
      cursors_(split.partitions()),
      lists_(split.partitions()),
      previous_(rows / block_rows_ + split.partitions()),
      blocks_(previous_.size() * block_rows_) {
  for (std::size_t partition = 0; partition < cursors_.size(); ++partition) {
    cursors_[partition] = static_cast<std::uint32_t>(partition * stage_rows);
  }
}

std::uint64_t StreamPartitioner::bytes(Split split, std::uint64_t rows) {
  const std::size_t block = block_rows_for(split, rows);
  return (rows / block + split.partitions()) * (block * sizeof(Tuple) + sizeof(std::uint32_t)) +
         split.partitions() * (stage_rows * sizeof(Tuple) + sizeof(List) + sizeof(std::uint32_t));
}

inline void StreamPartitioner::flush(std::size_t partition) {
  List& list = lists_[partition];
  if (list.room == 0) [[unlikely]] {
    previous_[blocks_used_++] = list.last;
    list = {blocks_used_, static_cast<std::uint32_t>(block_rows_)};
  }
  stream_bytes<stage_rows * sizeof(Tuple)>(&blocks_[list.last * block_rows_ - list.room],
                                           &stage_[partition * stage_rows]);
  list.room -= stage_rows;
  cursors_[partition] -= stage_rows;
}

void StreamPartitioner::run(Rows rows) {
  constexpr std::size_t batch = 64;
  const Split split = split_;
  Tuple* const stage = stage_.data();
  std::uint32_t* const cursors = cursors_.data();
  const auto place = [&](Tuple row, std::size_t partition) {
    const std::uint32_t at = cursors[partition]++;
    stage[at] = row;
    if (at % stage_rows == stage_rows - 1) [[unlikely]]
      flush(partition);
  };

  const Tuple* row = rows.data();
  for (const Tuple* end = row + rows.size() / batch * batch; row != end; row += batch) {
    // Hashing a batch ahead is vectorised, and keeps the hash out of every store's address.
    std::uint32_t partitions[batch];
    for (std::size_t i = 0; i < batch; ++i) partitions[i] = split.partition(row[i].key);
    prefetch_bytes<batch * sizeof(Tuple)>(row, 2048);
    for (std::size_t i = 0; i < batch; i += 4) {
      std::size_t to[4];
      unroll<4>([&](std::size_t j) { to[j] = in_register(std::size_t{partitions[i + j]}); });
      unroll<4>([&](std::size_t j) { place(row[i + j], to[j]); });
    }
  }
  for (const Tuple rest : rows.last(rows.size() % batch)) place(rest, split.partition(rest.key));
  finish_streaming();
}

}  // namespace sgxbench::join
