// What stands in an ordinary process for the benchmarks that cross an enclave's boundary.
#include <cstring>
#include <memory>
#include <numeric>

#include "oltp/host/copying.hpp"
#include "oltp/host/together.hpp"

namespace sgxbench::oltp {
namespace {

Needs together_needs(const Params& params) {
  Needs needs = Mix::growing(params).needs();
  needs.enclaves = tenants_of(params);
  needs.enclave_threads = 1;
  needs.memory_bytes *= needs.enclaves;
  return needs;
}

Result trees_together(const Params& params) {
  const Mix mix = Mix::growing(params);
  std::vector<std::unique_ptr<Workload>> all(tenants_of(params));
  return run_together(
      params, {[&](unsigned i) { all[i] = std::make_unique<Workload>(mix); },
               [&](unsigned i) { all[i]->run(); }, [&](unsigned i) { return all[i]->check(); }});
}

Result copy_within(const Params& params) {
  Buffer<std::uint64_t> target(params.number("bytes", 8, max_bytes) / 8);
  return run_copy(params, [&](std::span<const std::uint64_t> words, Range part) {
    std::memcpy(target.data(), words.data(), words.size_bytes());
    return std::accumulate(target.data() + part.begin, target.data() + part.end, std::uint64_t{0});
  });
}

Needs create_needs(const Params& params) {
  Needs needs;
  needs.heap_bytes = params.number("bytes", pow2(23), max_bytes) & ~(platform::page_bytes - 1);
  needs.memory_bytes = needs.heap_bytes;
  return needs;
}

Result create_nothing(const Params& /*params*/) { throw Skipped("only an enclave is created"); }

const Registration together("oltp/together", {together_needs, trees_together});
const Registration copy("oltp/copy", {copy_needs, copy_within});
const Registration create("oltp/create", {create_needs, create_nothing});

}  // namespace
}  // namespace sgxbench::oltp
