// oltp/latency and oltp/paging: a walk along a randomly linked list, one load after another.
#include <algorithm>
#include <bit>

#include "harness/benchmark.hpp"
#include "harness/buffer.hpp"
#include "harness/random.hpp"

namespace sgxbench::oltp {
namespace {

template <std::size_t bytes>
class List {
 public:
  struct alignas(bytes) Node {
    const Node* next;
  };

  static std::uint64_t nodes_of(const Params& params) {
    return params.number("bytes", 4 * bytes, bytes << 32) / bytes;
  }

  explicit List(std::uint64_t nodes)
      : nodes_(nodes), order_(static_cast<unsigned>(std::bit_width(nodes - 1)), Random(1)) {
    Node* previous = &nodes_[place(nodes - 1)];
    for (std::uint64_t rank = 0; rank < nodes; ++rank) {
      Node* const node = &nodes_[place(rank)];
      std::exchange(previous, node)->next = node;
    }
  }

  [[nodiscard]] const Node* first() const { return &nodes_[place(0)]; }

  // Gives the place of the node at which a walk ended.
  std::uint64_t check(const Node* last, std::uint64_t steps) const {
    const auto found = static_cast<std::uint64_t>(last - nodes_.data());
    check_answer("the last node", found, place(steps % nodes_.size()));
    return found;
  }

 private:
  // A bijection on the nodes: the permutation is applied until it lands on one.
  [[nodiscard]] std::uint64_t place(std::uint64_t rank) const {
    std::uint32_t at = order_(static_cast<std::uint32_t>(rank));
    while (at >= nodes_.size()) at = order_(at);
    return at;
  }

  Buffer<Node> nodes_;
  Permutation order_;
};

using Lines = List<cache_line_bytes>;
using Pages = List<platform::page_bytes>;

std::uint64_t steps_of(const Params& params) { return params.number("steps", 1, pow2(32)); }

Result result_of(std::uint64_t answer, double cycles, const Timing& timing) {
  return {answer,
          {{"cycles", cycles}, {"latency", cycles / platform::ticks_per_second()}},
          {},
          timing.counts};
}

Needs latency_needs(const Params& params) {
  const std::uint64_t nodes = Lines::nodes_of(params);
  Needs needs;
  needs.memory_bytes = nodes * sizeof(Lines::Node);
  needs.seconds = static_cast<double>(nodes) * 70e-9 + static_cast<double>(steps_of(params)) * 2e-7;
  return needs;
}

Result run_latency(const Params& params) {
  const std::uint64_t steps = steps_of(params);
  const Lines list(Lines::nodes_of(params));
  const Lines::Node* last = nullptr;
  const Timing timing = run_team(1, [&](Worker&) {
    const Lines::Node* at = list.first();
    for (std::uint64_t step = 0; step < steps; ++step) at = at->next;
    last = at;
  });
  return result_of(list.check(last, steps),
                   timing.seconds * platform::ticks_per_second() / static_cast<double>(steps),
                   timing);
}

Needs paging_needs(const Params& params) {
  const std::uint64_t nodes = Pages::nodes_of(params);
  const std::uint64_t bytes = nodes * sizeof(Pages::Node);
  if (const std::uint64_t most = params.number("most_bytes"); most != 0 && bytes > most) {
    throw Skipped(
        "to outgrow this EPC takes too long for the profile: use the profile paper, or "
        "lower the PRMRR size in the BIOS");
  }
  const double seconds_a_load = params.real("epc_multiple", 0, 1e6) > 1 ? 2e-5 : 3e-7;
  Needs needs;
  needs.memory_bytes = bytes + steps_of(params) * sizeof(std::uint64_t);
  // No spare pages, which would push the data out of the EPC before its time.
  needs.heap_bytes = (needs.memory_bytes / pow2(20) + 16) * pow2(20);
  needs.seconds = static_cast<double>(nodes) * (3e-6 + seconds_a_load) +
                  static_cast<double>(steps_of(params)) * seconds_a_load;
  return needs;
}

Result run_paging(const Params& params) {
  Buffer<std::uint64_t> cycles(steps_of(params));
  const Pages list(Pages::nodes_of(params));
  const Pages::Node* last = nullptr;
  const Timing timing = run_team(1, [&](Worker&) {
    const Pages::Node* at = list.first();
    for (std::uint64_t& taken : cycles.span()) {
      taken = 0;  // A fault on this page belongs to no load.
      asm volatile("" : "+r"(at) : : "memory");
      const std::uint64_t before = platform::ticks();
      at = at->next;
      asm volatile("" : "+r"(at) : : "memory");
      taken = platform::ticks() - before;
    }
    last = at;
  });
  std::uint64_t all = 0;
  for (const std::uint64_t taken : cycles.span()) all += taken;
  Result result = result_of(list.check(last, cycles.size()),
                            static_cast<double>(all) / static_cast<double>(cycles.size()), timing);
  std::uint64_t* const tail = cycles.data() + ceil_div(cycles.size() * 999, 1000) - 1;
  std::nth_element(cycles.data(), tail, cycles.data() + cycles.size());
  result.metrics.emplace_back("tail_cycles", static_cast<double>(*tail));
  return result;
}

const Registration latency("oltp/latency", {latency_needs, run_latency});
const Registration paging("oltp/paging", {paging_needs, run_paging});

}  // namespace
}  // namespace sgxbench::oltp
