// memory/random and memory/chase: one thread's independent and dependent random accesses.
#include <algorithm>

#include "harness/unroll.hpp"
#include "memory/array.hpp"

namespace sgxbench::memory {
namespace {

// The paper's linear congruential generator, whose low bits are the position. It has full period,
// so in an array of 2^k words, any 2^k steps in a row visit each word once. The checks use that.
constexpr std::uint64_t multiplier = 2862933555777941757;
constexpr std::uint64_t increment = 3037000493;
constexpr std::uint64_t first_state = 0xdeadbeef;

constexpr std::uint64_t step(std::uint64_t state) { return state * multiplier + increment; }

// The state after that many steps, by squaring the step.
std::uint64_t state_after(std::uint64_t steps) {
  std::uint64_t state = first_state;
  for (std::uint64_t times = multiplier, plus = increment; steps != 0; steps /= 2) {
    if (steps % 2 != 0) state = state * times + plus;
    plus *= times + 1;
    times *= times;
  }
  return state;
}

[[gnu::noinline]] std::uint64_t read_randomly(Words array, std::uint64_t accesses) {
  const std::uint64_t* const words = array.data();
  const std::uint64_t mask = array.size() - 1;
  std::uint64_t state = first_state;
  std::uint64_t sum = 0;
  for (; accesses != 0; --accesses) {
    state = step(state);
    sum += words[state & mask];
  }
  return sum;
}

// As in the paper, four positions are worked out before their four stores.
[[gnu::noinline, gnu::flatten]] void write_randomly(Words array, std::uint64_t accesses) {
  constexpr std::size_t batch = 4;
  std::uint64_t* const words = array.data();
  const std::uint64_t mask = array.size() - 1;
  std::uint64_t state = first_state;
  for (; accesses >= batch; accesses -= batch) {
    std::uint64_t values[batch];
    unroll<batch>([&](std::size_t i) { values[i] = state = in_register(step(state)); });
    unroll<batch>([&](std::size_t i) { words[values[i] & mask] = values[i]; });
  }
  for (; accesses != 0; --accesses) {
    state = step(state);
    words[state & mask] = state;
  }
}

std::uint64_t expected_sum(std::uint64_t words, std::uint64_t accesses) {
  std::uint64_t sum = accesses < words ? 0 : accesses / words * sum_of_filling(words);
  std::uint64_t state = first_state;
  for (std::uint64_t i = 0; i < accesses % words; ++i) {
    state = step(state);
    sum += mix(state & (words - 1));
  }
  return sum;
}

// The array must hold the generator's last values, each in its own place, and nothing else.
void check_written(Words words, std::uint64_t accesses) {
  const std::uint64_t survivors = std::min<std::uint64_t>(accesses, words.size());
  std::uint64_t state = state_after(accesses - survivors);
  std::uint64_t expected = 0;
  for (std::uint64_t i = 0; i < survivors; ++i) {
    state = step(state);
    expected += state * (mix(state & (words.size() - 1)) | 1);
  }
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < words.size(); ++i) found += words[i] * (mix(i) | 1);
  check_answer("the checksum of the array", found, expected);
}

std::uint64_t accesses_of(const Params& params) { return params.number("accesses", 1, pow2(40)); }

// A rough guess between the times of an access to the cache and to memory.
double access_seconds(std::uint64_t bytes, double cached, double uncached) {
  return cached + uncached * std::min(1.0, static_cast<double>(bytes) / 256e6);
}

Needs random_needs(const Params& params) {
  const std::uint64_t bytes = bytes_of(params, 8, max_bytes);
  const auto size = static_cast<double>(bytes);
  const double each = access_seconds(bytes, 2e-9, writes(params) ? 12e-9 : 10e-9);
  return {bytes,
          array_name(bytes),
          size * 0.5e-9,
          size * 0.4e-9 + static_cast<double>(accesses_of(params)) * each,
          {}};
}

Result run_random(const Params& params) {
  const std::uint64_t accesses = accesses_of(params);
  const Words words = filled_array(bytes_of(params, 8, max_bytes), writes(params));
  if (writes(params)) {
    const Timing timing = run_team(1, [&](Worker&) { write_randomly(words, accesses); });
    check_written(words, accesses);
    return timed_result(timing, accesses);
  }
  std::uint64_t sum = 0;
  const Timing timing = run_team(1, [&](Worker&) { sum = read_randomly(words, accesses); });
  check_answer("the sum of the words read", sum, expected_sum(words.size(), accesses));
  return timed_result(timing, accesses);
}

struct Link {
  const Link* next;
};

// One cycle through all the links, in which the i-th is at order(i).
struct Cycle {
  Buffer<Link> links;
  Permutation order;

  [[nodiscard]] std::size_t place(std::uint64_t i) const {
    return order(static_cast<std::uint32_t>(i & (links.size() - 1)));
  }
};

// A Permutation has at most 32 bits.
std::uint64_t cycle_bytes(const Params& params) {
  return bytes_of(params, sizeof(Link), pow2(32) * sizeof(Link));
}

std::string cycle_name(const Params& params) {
  return "cycle " + std::to_string(cycle_bytes(params));
}

Cycle make_cycle(std::uint64_t links) {
  Cycle cycle{Buffer<Link>(links), Permutation(ceil_log2(links), Random(1))};
  run_team(1, [&](Worker&) {
    for (std::uint64_t i = 0; i < links; ++i) {
      cycle.links[cycle.place(i)].next = &cycle.links[cycle.place(i + 1)];
    }
  });
  return cycle;
}

std::uint64_t address(const Link* link) { return reinterpret_cast<std::uintptr_t>(link); }

// Sums the addresses on its way. No load waits for that sum.
[[gnu::noinline]] std::uint64_t chase(const Link* link, std::uint64_t accesses) {
  std::uint64_t sum = 0;
  for (; accesses != 0; --accesses) {
    link = link->next;
    sum += address(link);
  }
  return sum;
}

Needs chase_needs(const Params& params) {
  const std::uint64_t bytes = cycle_bytes(params);
  return {bytes,
          cycle_name(params),
          static_cast<double>(bytes) * 2.5e-9,
          static_cast<double>(accesses_of(params)) * access_seconds(bytes, 10e-9, 150e-9),
          {}};
}

Result run_chase(const Params& params) {
  const std::uint64_t accesses = accesses_of(params);
  const Cycle& cycle = cached_inputs(
      cycle_name(params), [&] { return make_cycle(cycle_bytes(params) / sizeof(Link)); });
  const Link* const start = &cycle.links[cycle.place(0)];
  std::uint64_t sum = 0;
  const Timing timing = run_team(1, [&](Worker&) { sum = chase(start, accesses); });
  std::uint64_t expected = 0;
  for (std::uint64_t i = 1; i <= accesses; ++i) expected += address(&cycle.links[cycle.place(i)]);
  check_answer("the sum of the addresses visited", sum, expected);
  Result result = timed_result(timing, accesses);
  result.metrics.emplace_back("latency", timing.seconds / static_cast<double>(accesses));
  return result;
}

const Registration random_access("memory/random", {random_needs, run_random});
const Registration pointer_chase("memory/chase", {chase_needs, run_chase});

}  // namespace
}  // namespace sgxbench::memory
