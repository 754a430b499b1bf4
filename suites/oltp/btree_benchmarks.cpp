// oltp/mix and oltp/grow.
#include "oltp/workload.hpp"

namespace sgxbench::oltp {
namespace {

Mix updating(const Params& params) {
  return Mix::updating(params.number("pairs", 1, pow2(34)),
                       params.number("operations", 1, pow2(31)), params.number("reads", 0, 100));
}

template <Mix (*mix_of)(const Params&)>
Needs needs(const Params& params) {
  return mix_of(params).needs();
}

template <Mix (*mix_of)(const Params&)>
Result run(const Params& params) {
  const Mix mix = mix_of(params);
  Workload workload(mix);
  Result result = timed_result(run_team(1, [&](Worker&) { workload.run(); }), mix.operations);
  result.answer = workload.check();
  return result;
}

const Registration mixed("oltp/mix", {needs<updating>, run<updating>});
const Registration grown("oltp/grow", {needs<Mix::growing>, run<Mix::growing>});

}  // namespace
}  // namespace sgxbench::oltp
