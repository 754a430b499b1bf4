#include "harness/team.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>

#include "harness/counting.hpp"
#include "harness/refusal.hpp"

namespace sgxbench {

Range piece(std::size_t size, unsigned part, unsigned parts, std::size_t grain) {
  const std::size_t grains = ceil_div(size, grain);
  const auto cut = [&](unsigned at) { return std::min(size, grains * at / parts * grain); };
  return {cut(part), cut(part + 1)};
}

class Barrier {
 public:
  struct Broken : std::exception {};

  explicit Barrier(unsigned threads) : threads_(threads) {}

  void wait() {
    const unsigned round = round_.load(std::memory_order_acquire);
    if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == threads_) {
      arrived_.store(0, std::memory_order_relaxed);
      round_.store(round + 1, std::memory_order_release);
      return;
    }
    while (round_.load(std::memory_order_acquire) == round) {
      if (broken_.load(std::memory_order_relaxed)) throw Broken{};
      _mm_pause();
    }
  }

  // True for the first caller.
  bool shatter() { return !broken_.exchange(true); }

 private:
  unsigned threads_;
  std::atomic<unsigned> arrived_{0};
  std::atomic<unsigned> round_{0};
  std::atomic<bool> broken_{false};
};

void Worker::sync() {
  barrier_->wait();
  start_lap();
}

namespace {

class Team {
 public:
  Team(unsigned threads, const std::function<void(Worker&)>& body)
      : body_(&body), barrier_(threads), counts_(counting() ? threads : 0) {
    workers_.reserve(threads);
    for (unsigned id = 0; id < threads; ++id) workers_.emplace_back(id, threads, barrier_);
  }

  void work(unsigned thread) noexcept {
    Worker& worker = workers_[thread];
    try {
      const ThreadCounters counters;
      worker.sync();
      if (counting()) {
        counters.start();
        worker.sync();  // All have started theirs before the clock is read.
      }
      if (thread == 0) {
        pages_added_ = platform::pages_added();
        start_ = platform::ticks();
      }
      worker.sync();  // No thread may begin before the clock is read.
      (*body_)(worker);
      worker.sync();
      if (thread == 0) {
        end_ = platform::ticks();
        pages_added_ = platform::pages_added() - pages_added_;
      }
      if (counting()) {
        worker.sync();  // None stops its own until the clock is read.
        counts_[thread] = counters.stop();
      }
    } catch (const std::exception& error) {
      // The SDK has no std::exception_ptr.
      if (barrier_.shatter()) error_.emplace(as_refusal(error));
    }
  }

  [[nodiscard]] Timing timing() const {
    if (error_) throw Refusal(*error_);
    const double rate = platform::ticks_per_second();
    Timing timing;
    timing.seconds = static_cast<double>(end_ - start_) / rate;
    timing.pages_added = pages_added_;
    for (const Counts& counts : counts_) timing.counts += counts;
    for (unsigned slot = 0; slot < Worker::max_phases; ++slot) {
      Worker::Lap longest;
      for (const Worker& worker : workers_) {
        if (worker.laps(slot).ticks > longest.ticks) longest = worker.laps(slot);
      }
      if (longest.metric == nullptr) continue;
      timing.phase_seconds.emplace_back(longest.metric, static_cast<double>(longest.ticks) / rate);
    }
    return timing;
  }

 private:
  const std::function<void(Worker&)>* body_;
  Barrier barrier_;
  std::vector<Worker> workers_;
  std::vector<Counts> counts_;
  std::uint64_t start_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t pages_added_ = 0;
  std::optional<Refusal> error_;
};

}  // namespace

Timing run_team(unsigned threads, const std::function<void(Worker&)>& body) {
  Team team(threads, body);
  platform::run_threads(
      threads,
      [](void* context, unsigned thread) noexcept { static_cast<Team*>(context)->work(thread); },
      &team);
  return team.timing();
}

}  // namespace sgxbench
