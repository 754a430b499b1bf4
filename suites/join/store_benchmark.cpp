// join/store: the histogram cut down to what SSBD slows, a store whose address comes from a load.
#include <array>

#include "harness/benchmark.hpp"
#include "harness/buffer.hpp"
#include "harness/input_cache.hpp"
#include "harness/unroll.hpp"

namespace sgxbench::join {
namespace {

constexpr std::uint32_t constant = 42;
constexpr unsigned max_batch = 16;

using Indexes = std::span<const std::uint32_t>;
using Store = void (*)(Indexes indexes, std::uint32_t* out);

template <std::size_t Batch>
void store_batches(Indexes indexes, std::uint32_t* out) {
  const std::uint32_t* index = indexes.data();
  for (const auto* end = index + indexes.size() / Batch * Batch; index != end; index += Batch) {
    std::size_t at[Batch];
    unroll<Batch>([&](std::size_t i) { at[i] = in_register(std::size_t{index[i]}); });
    unroll<Batch>([&](std::size_t i) { out[at[i]] = constant; });
  }
  for (const std::uint32_t rest : indexes.last(indexes.size() % Batch)) out[rest] = constant;
}

template <std::size_t... I>
Store pick(unsigned batch, std::index_sequence<I...> /*unused*/) {
  return std::array<Store, sizeof...(I)>{store_batches<I + 1>...}.at(batch - 1);
}

struct StoreCase {
  std::uint64_t stores;
  std::uint64_t positions;
  Store store;

  [[nodiscard]] std::string inputs() const {
    return "store " + std::to_string(stores) + " " + std::to_string(positions);
  }
};

StoreCase case_of(const Params& params) {
  return {params.number("stores", 0, 4'000'000'000), params.number("positions", 1, 1U << 20U),
          pick(params.small("unroll", 1, max_batch), std::make_index_sequence<max_batch>{})};
}

Buffer<std::uint32_t> rising_indexes(const StoreCase& c) {
  Buffer<std::uint32_t> indexes(c.stores);
  std::uint32_t next = 0;
  for (std::uint32_t& index : indexes.span()) {
    index = next;
    if (++next == c.positions) next = 0;
  }
  return indexes;
}

Needs needs(const Params& params) {
  const StoreCase c = case_of(params);
  const auto stores = static_cast<double>(c.stores);
  return {(c.stores + c.positions) * sizeof(std::uint32_t),
          c.inputs(),
          stores * 3e-9,
          stores * 2e-9,
          {}};
}

Result run(const Params& params) {
  const StoreCase c = case_of(params);
  const Indexes indexes = cached_inputs(c.inputs(), [&] { return rising_indexes(c); }).span();
  Buffer<std::uint32_t> out(c.positions);
  const Timing timing = run_team(1, [&](Worker&) { c.store(indexes, out.data()); });
  std::uint64_t right = 0;
  for (std::uint64_t i = 0; i < c.positions; ++i) {
    if (out[i] == (i < c.stores ? constant : 0)) ++right;
  }
  check_answer("the positions that hold the right value", right, c.positions);
  return timed_result(timing, c.stores);
}

const Registration store("join/store", {needs, run});

}  // namespace
}  // namespace sgxbench::join
