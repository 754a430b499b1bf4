// CrkJoin (Maliszewski et al., 2023). It partitions in place, one bit at a time, so it makes no
// random access and needs no second copy. The price: bit k can keep only 2^k threads busy.
#include <algorithm>

#include "join/algorithms.hpp"
#include "join/chain_table.hpp"

namespace sgxbench::join {
namespace {

constexpr Phase partition_phase{2, "partition"};
constexpr std::uint64_t partition_bytes = std::uint64_t{1280} << 10;  // The paper's L2 cache.

unsigned bits_for(std::uint64_t build_rows, unsigned threads, Partitions partitions) {
  const std::uint64_t to_fit = ceil_div(build_rows * sizeof(Tuple), partition_bytes);
  return ceil_log2(
      std::max<std::uint64_t>(threads, partitions == Partitions::cache_sized ? to_fit : 1));
}

// As in the authors' code, the cracked bits are the highest that |R| dense keys have, and these are
// the bits below them. Unless |R| is a power of two, the last partitions stay empty.
unsigned uncracked_bits(std::uint64_t build_rows, unsigned bits) {
  return std::max(ceil_log2(build_rows), bits) - bits;
}

// Moves the rows without `bit` to the front, from both ends, and returns how many they are.
std::size_t crack(std::span<Tuple> rows, std::uint32_t bit) {
  std::size_t front = 0;
  std::size_t back = rows.size();
  for (;;) {
    while (front < back && (rows[front].key & bit) == 0) ++front;
    while (front < back && (rows[back - 1].key & bit) != 0) --back;
    if (front == back) return front;
    std::swap(rows[front++], rows[--back]);
  }
}

// A relation and its cracker index: a piece holds the keys that agree in the cracked bits.
class Cracked {
 public:
  // The rows are copied before the clock starts, because later cases use the same input.
  Cracked(Rows rows, unsigned bits) : rows_(rows.size()), pieces_(pow2(bits)) {
    std::copy(rows.begin(), rows.end(), rows_.data());
    pieces_[0] = rows_.span();
  }

  // Of `pieces` so far. The rows with the bit become the piece that comes so many later.
  void split(std::size_t piece, std::size_t pieces, std::uint32_t bit) {
    const std::span<Tuple> whole = pieces_[piece];
    const std::size_t zeros = crack(whole, bit);
    pieces_[piece] = whole.first(zeros);
    pieces_[piece + pieces] = whole.subspan(zeros);
  }

  Rows operator[](std::size_t piece) const { return pieces_[piece]; }

 private:
  Buffer<Tuple> rows_;
  std::vector<std::span<Tuple>> pieces_;
};

}  // namespace

Timing crkjoin(const Join& join, Partitions partitions) {
  const unsigned bits = bits_for(join.build.size(), join.threads, partitions);
  Cracked build(join.build, bits);
  Cracked probe(join.probe, bits);
  const unsigned below = uncracked_bits(join.build.size(), bits);
  std::vector<ChainTable> tables = chain_tables(join.threads, pow2(below), 0);

  return run_team(join.threads, [&](Worker& worker) {
    for (unsigned done = 0; done < bits; ++done) {
      const std::uint32_t bit = std::uint32_t{1} << (below + bits - 1 - done);
      for (std::size_t piece = worker.id(); piece < pow2(done); piece += worker.count()) {
        build.split(piece, pow2(done), bit);
        probe.split(piece, pow2(done), bit);
      }
      worker.lap(partition_phase);
      worker.sync();
    }
    ChainTable& table = tables[worker.id()];
    for (std::size_t piece = worker.id(); piece < pow2(bits); piece += worker.count()) {
      table.build<1>(build[piece]);
      worker.lap(build_phase);
      join.output->emit(worker, [&](auto& sink) { table.probe(probe[piece], sink); });
      worker.lap(probe_phase);
    }
  });
}

std::uint64_t crkjoin_bytes(const Size& size, Partitions partitions) {
  const unsigned bits = bits_for(size.build_rows, size.threads, partitions);
  return size.input_bytes() + 2 * pow2(bits) * sizeof(Rows) +
         size.threads * ChainTable::bytes(pow2(uncracked_bits(size.build_rows, bits))) +
         (size.dense ? 0 : ChainTable::bytes(size.build_rows));
}

}  // namespace sgxbench::join
