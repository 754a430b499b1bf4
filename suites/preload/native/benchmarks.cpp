// preload/model, preload/trace, preload/replay and preload/live.
#include "preload/native/model.hpp"
#include "preload/native/pager.hpp"
#include "preload/native/trace.hpp"
#include "preload/native/workloads.hpp"

namespace sgxbench::preload {
namespace {

constexpr std::uint64_t page_bytes = platform::page_bytes;

double real(std::uint64_t count) { return static_cast<double>(count); }

std::uint32_t frames_of(const Params& params) {
  return static_cast<std::uint32_t>(params.number("resident", 16 * page_bytes, pow2(39)) /
                                    page_bytes);
}

Workload workload_of(const Params& params, std::uint64_t seed) {
  return {params.choice<Kind>("workload", {{"sequential", Kind::sequential},
                                           {"scan", Kind::scan},
                                           {"join", Kind::join},
                                           {"btree", Kind::btree},
                                           {"records", Kind::records}}),
          params.number("bytes", 16 * page_bytes, max_bytes) / page_bytes,
          params.number("steps", 1, pow2(36)), seed};
}

bool profiles(const Params& params) {
  return params.text("scheme") == "sip" || params.text("scheme") == "hybrid";
}

template <class Source>
Policy policy_of(const Params& params, Source training, Page pages) {
  Policy policy;
  policy.dfp = params.choice<bool>(
      "scheme",
      {{"none", false}, {"dfp", true}, {"dfp-stop", true}, {"sip", false}, {"hybrid", true}});
  policy.stop = params.text("scheme") != "dfp";
  policy.streams = params.small("streams", 1, 1024);
  policy.distance = params.small("distance", 1, 1024);
  policy.slack = params.number("slack", 0, pow2(60));
  policy.pages = pages;
  if (profiles(params)) {
    Profile profile(policy.streams);
    training.play(profile);
    profile.instrument(policy, params.real("threshold", 0, 1));
  }
  return policy;
}

template <class Source>
Result replay(const Params& params, const Policy& policy, Source source) {
  const auto cost = [&](const char* name) { return params.number(name, 0, 10'000'000); };
  Model model(policy,
              {cost("aex_cycles"), cost("load_cycles"), cost("resume_cycles"),
               cost("access_cycles"), cost("check_cycles"), cost("notify_cycles")},
              frames_of(params));
  const std::uint64_t start = platform::ticks();
  const std::uint64_t accesses = source.play(model);
  const double seconds = real(platform::ticks() - start) / platform::ticks_per_second();
  model.check(accesses);
  return {accesses,
          {{"time", real(model.now) / params.real("hertz", 1, 1e12)},
           {"faults", real(model.faults)},
           {"preloads", real(model.frames.preloads)},
           {"throughput", real(accesses) / seconds}},
          {}};
}

Needs model_needs(const Params& params) {
  const double seconds = real(workload_of(params, 0).steps) * 100e-9;
  return {frames_of(params) * std::uint64_t{48}, "preload", 0, seconds, {}};
}

Result run_model(const Params& params) {
  const Workload measured = workload_of(params, 2);
  return replay(params, policy_of(params, workload_of(params, 1), measured.pages), measured);
}

Needs trace_needs(const Params& params) {
  if (params.text("trace_file").empty()) throw Invalid("trace_file must name a trace");
  if (profiles(params) && params.text("profile_file").empty()) {
    throw Invalid("SIP needs profile_file: a trace of the same program on another input");
  }
  const double seconds = real(platform::file_bytes(params.text("trace_file"))) * 10e-9;
  return {frames_of(params) * std::uint64_t{48}, "preload", 0, seconds, {}};
}

Result run_trace(const Params& params) {
  trace_needs(params);
  return replay(params, policy_of(params, Trace(params.text("profile_file")), page_limit),
                Trace(params.text("trace_file")));
}

Needs replay_needs(const Params& params) {
  return params.text("trace_file").empty() ? model_needs(params) : trace_needs(params);
}

Result run_replay(const Params& params) {
  return params.text("trace_file").empty() ? run_model(params) : run_trace(params);
}

Needs live_needs(const Params& params) {
  const Workload workload = workload_of(params, 0);
  const std::uint64_t bytes = (workload.pages + frames_of(params)) * (page_bytes + 64);
  return {bytes, "preload", 0, real(bytes) * 0.5e-9 + real(workload.steps) * 30e-6, {}};
}

// A digest of every word read. Each write depends on all before it, so that a lost one shows.
template <class Word>
std::uint64_t digest_of(const Workload& workload, Word word) {
  std::uint64_t digest = 0;
  auto use = [&](const Access& access) {
    auto& place = word(access);
    digest = mix(digest ^ place);
    if (access.write) place = digest;
  };
  workload.play(use);
  return digest;
}

Result run_live(const Params& params) {
  const Workload workload = workload_of(params, 2);
  Pager pager(policy_of(params, workload_of(params, 1), workload.pages), frames_of(params));
  std::uint64_t digest = 0;
  std::exception_ptr error;
  const Timing timing = run_team(2, [&](Worker& worker) {
    if (worker.id() == 1) return pager.serve();
    try {
      digest = digest_of(workload, [&](const Access& at) -> auto& { return pager.word(at); });
    } catch (...) {
      error = std::current_exception();
    }
    pager.finish();
  });
  pager.check();
  if (error) std::rethrow_exception(error);
  std::vector<std::uint64_t> plain(workload.pages);
  for (Page page = 0; page < workload.pages; ++page) plain[page] = page;
  check_answer("the digest of the words read", digest,
               digest_of(workload, [&](const Access& at) -> auto& { return plain[at.page]; }));
  return {digest,
          {{"time", timing.seconds},
           {"faults", real(pager.faults)},
           {"preloads", real(pager.frames.preloads)},
           {"write_faults", real(pager.write_faults)},
           {"write_backs", real(pager.write_backs)}},
          {},
          timing.counts};
}

const Registration modelled("preload/model", {model_needs, run_model});
const Registration traced("preload/trace", {trace_needs, run_trace});
const Registration replayed("preload/replay", {replay_needs, run_replay});
const Registration live("preload/live", {live_needs, run_live});

}  // namespace
}  // namespace sgxbench::preload
