// Runs a kernel on pinned threads, and times it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/bits.hpp"
#include "harness/platform.hpp"

namespace sgxbench {

// A timed part of a kernel. The phases of one kernel have different slots.
struct Phase {
  unsigned slot;
  const char* metric;
};

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
  template <class T>
  [[nodiscard]] std::span<T> of(std::span<T> all) const {
    return all.subspan(begin, size());
  }
};

// The part-th of `parts` nearly equal pieces of 0..size, cut only at multiples of `grain`.
Range piece(std::size_t size, unsigned part, unsigned parts, std::size_t grain = 1);

class Barrier;

// One thread's place in its team.
class alignas(cache_line_bytes) Worker {
 public:
  static constexpr unsigned max_phases = 8;

  Worker(unsigned id, unsigned count, Barrier& barrier)
      : id_(id), count_(count), barrier_(&barrier) {}

  [[nodiscard]] unsigned id() const { return id_; }
  [[nodiscard]] unsigned count() const { return count_; }
  [[nodiscard]] Range share(std::size_t size, std::size_t grain = 1) const {
    return piece(size, id_, count_, grain);
  }
  template <class T>
  [[nodiscard]] std::span<T> share(std::span<T> all) const {
    return share(all.size()).of(all);
  }

  // Waits for the whole team. It spins, since sleeping would leave an enclave.
  void sync();

  // Charges `phase` with the time since the last lap, start_lap or sync.
  void lap(Phase phase) {
    const std::uint64_t now = platform::ticks();
    Lap& total = laps_[phase.slot % max_phases];
    total.metric = phase.metric;
    total.ticks += now - std::exchange(lap_start_, now);
  }
  void start_lap() { lap_start_ = platform::ticks(); }

  struct Lap {
    const char* metric = nullptr;
    std::uint64_t ticks = 0;
  };
  [[nodiscard]] const Lap& laps(unsigned slot) const { return laps_[slot]; }

 private:
  unsigned id_;
  unsigned count_;
  Barrier* barrier_;
  std::uint64_t lap_start_ = 0;
  std::array<Lap, max_phases> laps_{};
};

struct Timing {
  // From when all threads are ready until the last is done. Starting them is off the clock.
  double seconds = 0;
  // Each is the maximum over the threads, as in the paper, so they need not add up.
  std::vector<std::pair<std::string, double>> phase_seconds;
  // Pages that the platform supplied on demand meanwhile.
  std::uint64_t pages_added = 0;
  // Of all threads together, if the run asks for counters.
  Counts counts = {};
};

// If a thread throws, the others stop at their next sync, and this throws its Refusal.
Timing run_team(unsigned threads, const std::function<void(Worker&)>& body);

}  // namespace sgxbench
