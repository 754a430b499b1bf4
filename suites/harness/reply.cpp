#include "harness/reply.hpp"

#include "harness/counting.hpp"
#include "harness/json.hpp"

namespace sgxbench {
namespace {

// Code, stacks and the small allocations that no benchmark counts.
constexpr std::uint64_t fixed_bytes = std::uint64_t{16} << 20;

JsonObject with_status(const char* status) { return JsonObject().text("status", status); }

JsonObject to_json(const Proofs& proofs) {
  JsonObject json;
  for (const auto& [name, value] : proofs) json.text(name, value);
  return json;
}

std::string needs_reply(const Needs& needs) {
  JsonObject resolved;
  for (const auto& [name, value] : needs.resolved) resolved.whole(name, value);
  return with_status("ok")
      .whole("memory_bytes", needs.memory_bytes + needs.enclaves * fixed_bytes)
      .text("inputs", needs.inputs)
      .real("setup_seconds", needs.setup_seconds)
      .real("seconds", needs.seconds)
      .object("resolved", resolved)
      .whole("enclaves", needs.enclaves)
      .whole("enclave_threads", needs.enclave_threads)
      .whole("heap_bytes", needs.heap_bytes)
      .str();
}

}  // namespace

std::string run_reply(const Result& result) {
  JsonObject metrics;
  for (const auto& [name, value] : result.metrics) metrics.real(name, value);
  JsonObject reply = with_status("ok").object("metrics", metrics);
  if (result.answer) {
    reply.whole("answer", *result.answer);
  } else {
    reply.null("answer");
  }
  return reply.object("proofs", to_json(result.proofs)).str();
}

std::string reply_to(const Request& request, const std::function<Proofs()>& proofs) {
  const auto found = benchmarks().find(request.benchmark);
  if (found == benchmarks().end()) throw Invalid("unknown benchmark '" + request.benchmark + "'");
  if (request.verb == "needs") return needs_reply(found->second.needs(request.params));
  if (request.verb != "run") throw Invalid("unknown verb '" + request.verb + "'");
  Result result = run_counting(request.params, [&] { return found->second.run(request.params); });
  for (const auto& proof : proofs()) result.proofs.insert(proof);
  return run_reply(result);
}

std::string ready_reply(const Proofs& proofs) {
  return with_status("ok").object("proofs", to_json(proofs)).str();
}

std::string or_refusal(const std::function<std::string()>& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    const Refusal refusal = as_refusal(error);
    return with_status(refusal.status()).text("reason", refusal.what()).str();
  }
}

}  // namespace sgxbench
