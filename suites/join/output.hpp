// Where a join's matches go: into sums, or into 16 KiB chunks of rows as in the paper.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "harness/buffer.hpp"
#include "harness/team.hpp"
#include "join/answer.hpp"

namespace sgxbench::join {

enum class OutputKind : std::uint8_t { count, preallocated, growing };

struct Match {
  std::uint32_t key;
  std::uint32_t build_payload;
  std::uint32_t probe_payload;
};

struct Chunk {
  static constexpr std::size_t capacity = (16384 - sizeof(void*)) / sizeof(Match);

  Chunk* previous;
  Match rows[capacity];
};

class Output {
  struct Lane;

 public:
  // A sink takes add(probe row, build payload), and add_if, which need not branch.
  struct CountSink {
    std::uint64_t matches = 0;
    std::uint64_t payload_product = 0;

    void add(Tuple probe, std::uint32_t build_payload) { add_if(true, probe, build_payload); }
    void add_if(bool hit, Tuple probe, std::uint32_t build_payload) {
      matches += static_cast<std::uint64_t>(hit);
      payload_product +=
          std::uint64_t{build_payload & -static_cast<std::uint32_t>(hit)} * probe.payload;
    }
  };

  struct RowSink {
    Output* output = nullptr;
    Lane* lane = nullptr;
    Chunk* last = nullptr;
    std::size_t filled = Chunk::capacity;

    void add(Tuple probe, std::uint32_t build_payload) {
      if (filled == Chunk::capacity) [[unlikely]] {
        last = output->chunk_after(*lane);
        filled = 0;
      }
      last->rows[filled++] = {probe.key, build_payload, probe.payload};
    }
    void add_if(bool hit, Tuple probe, std::uint32_t build_payload) {
      if (hit) add(probe, build_payload);
    }
  };

  Output(OutputKind kind, unsigned threads, std::uint64_t expected_matches);
  ~Output();
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  static std::uint64_t bytes(OutputKind kind, unsigned threads, std::uint64_t matches);

  // Calls produce(sink) on a copy of the worker's sink, which can then stay in registers.
  template <class Produce>
  void emit(const Worker& worker, Produce produce) {
    Lane& lane = lanes_[worker.id()];
    if (kind_ == OutputKind::count) {
      produce_into(lane.count, produce);
    } else {
      produce_into(lane.rows, produce);
    }
  }

  // Visits what one thread wrote, a chunk at a time.
  template <class Visit>
  void each_chunk(unsigned thread, Visit visit) const {
    const RowSink& sink = lanes_[thread].rows;
    std::size_t filled = sink.filled;
    for (const Chunk* chunk = sink.last; chunk != nullptr; chunk = chunk->previous) {
      visit(std::span<const Match>(chunk->rows, std::exchange(filled, Chunk::capacity)));
    }
  }

  // What was counted rather than written.
  [[nodiscard]] Answer counted() const;

  // Throws WrongAnswer unless this holds exactly the expected matches.
  void check(const Answer& expected) const;

 private:
  struct alignas(cache_line_bytes) Lane {
    CountSink count;
    RowSink rows;
  };

  // A function of its own, so that its loop has all the registers, whoever calls it.
  template <class Sink, class Produce>
  [[gnu::noinline, gnu::flatten]] static void produce_into(Sink& kept, Produce produce) {
    Sink sink = kept;
    produce(sink);
    kept = sink;
  }

  Chunk* chunk_after(Lane& lane);

  OutputKind kind_;
  std::vector<Lane> lanes_;
  Buffer<Chunk> pool_;
  std::atomic<std::size_t> taken_{0};
};

}  // namespace sgxbench::join
