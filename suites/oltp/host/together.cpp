#include "oltp/host/together.hpp"

#include <algorithm>
#include <vector>

namespace sgxbench::oltp {

Result run_together(const Params& params, const Tenants& tenants) {
  const unsigned count = tenants_of(params);
  const auto operations = static_cast<double>(params.number("operations"));
  std::vector<double> seconds(count);
  std::vector<std::uint64_t> digests(count);
  run_team(count, [&](Worker& worker) { tenants.fill(worker.id()); });
  const Timing timing = run_team(count, [&](Worker& worker) {
    const std::uint64_t before = platform::ticks();
    tenants.run(worker.id());
    seconds[worker.id()] =
        static_cast<double>(platform::ticks() - before) / platform::ticks_per_second();
  });
  run_team(count, [&](Worker& worker) { digests[worker.id()] = tenants.check(worker.id()); });
  const auto [least, most] = std::ranges::minmax(seconds);
  return {digests[0],
          {{"throughput", operations * count / timing.seconds},
           {"slowest", operations / most},
           {"fastest", operations / least}},
          {},
          timing.counts};
}

}  // namespace sgxbench::oltp
