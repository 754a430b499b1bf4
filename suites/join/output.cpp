#include "join/output.hpp"

#include "harness/benchmark.hpp"

namespace sgxbench::join {
namespace {

// Each thread may leave one chunk part full.
std::uint64_t chunks_for(std::uint64_t matches, unsigned threads) {
  return matches / Chunk::capacity + threads;
}

}  // namespace

Output::Output(OutputKind kind, unsigned threads, std::uint64_t expected_matches)
    : kind_(kind),
      lanes_(threads),
      pool_(kind == OutputKind::preallocated ? chunks_for(expected_matches, threads) : 0) {
  for (Lane& lane : lanes_) lane.rows = {this, &lane};
}

Output::~Output() {
  if (kind_ != OutputKind::growing) return;
  for (Lane& lane : lanes_) {
    while (lane.rows.last != nullptr)
      delete std::exchange(lane.rows.last, lane.rows.last->previous);
  }
}

std::uint64_t Output::bytes(OutputKind kind, unsigned threads, std::uint64_t matches) {
  constexpr std::size_t allocator_header = 16;
  if (kind == OutputKind::count) return 0;
  return chunks_for(matches, threads) * (sizeof(Chunk) + allocator_header);
}

Chunk* Output::chunk_after(Lane& lane) {
  Chunk* chunk = nullptr;
  if (kind_ == OutputKind::growing) {
    chunk = new Chunk;
  } else {
    const std::size_t index = taken_.fetch_add(1, std::memory_order_relaxed);
    if (index >= pool_.size()) throw WrongAnswer("the join wrote more rows than there are matches");
    chunk = &pool_[index];
  }
  // The lane learns of it at once, so that it is freed even if the sink's copy never returns.
  chunk->previous = std::exchange(lane.rows.last, chunk);
  return chunk;
}

Answer Output::counted() const {
  Answer sum;
  for (const Lane& lane : lanes_) sum += {lane.count.matches, lane.count.payload_product, 0};
  return sum;
}

void Output::check(const Answer& expected) const {
  std::vector<Answer> parts(lanes_.size());
  run_team(static_cast<unsigned>(lanes_.size()), [&](Worker& worker) {
    Answer part;
    each_chunk(worker.id(), [&](std::span<const Match> rows) {
      for (const Match& row : rows) part.add(row.key, row.build_payload, row.probe_payload);
    });
    parts[worker.id()] = part;
  });
  Answer found = counted();
  for (const Answer& part : parts) found += part;
  check_answer("the number of matches", found.matches, expected.matches);
  check_answer("the checksum of the matched payloads", found.payload_product,
               expected.payload_product);
  if (kind_ != OutputKind::count) {
    check_answer("the digest of the rows written", found.row_digest, expected.row_digest);
  }
}

}  // namespace sgxbench::join
