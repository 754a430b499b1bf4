// The ECALLs that start the enclave and answer a request.
#include <sgx_utils.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string>

#include "enclave_t.h"
#include "harness/enclave/trusted/state.hpp"
#include "harness/platform.hpp"
#include "harness/reply.hpp"

// The SDK's own verdict, which its heap follows (sdk/trts/init_enclave.cpp).
extern "C" int EDMM_supported;

namespace sgxbench::trusted {
namespace {

Proofs identity;

std::string hexadecimal(std::uint64_t value, int digits) {
  char text[17];
  snprintf(text, sizeof text, "%0*lx", digits, value);
  return text;
}

// CPUID faults in an enclave, but its report says which registers it may use.
void confirm_level(const Params& params, std::uint64_t xfrm) {
  const auto needed = params.choice<std::uint64_t>(
      "level",
      {{"baseline", SGX_XFRM_LEGACY}, {"avx2", SGX_XFRM_AVX}, {"avx512", SGX_XFRM_AVX512}});
  if ((xfrm & needed) != needed) {
    throw Skipped("the enclave's XFRM is 0x" + hexadecimal(xfrm, 1) +
                  ", without the registers of " + params.text("level") +
                  ": choose a lower --level");
  }
}

std::string start(const Params& params) {
  if (!identity.empty()) throw Invalid("the enclave has started already");
  const sgx_report_body_t& report = sgx_self_report()->body;
  confirm_level(params, report.attributes.xfrm);
  if (params.text("heap") == "growing" && EDMM_supported == 0) {
    throw Skipped(
        "the SDK gave the enclave a static heap, since this host has no EDMM: "
        "it needs SGX2, Linux 6.0 and SDK 2.18");
  }
  state = {params.choice<bool>("data", {{"inside", false}, {"outside", true}}),
           params.real("tsc_hz", 1e6, 1e11), params.text("vbmi2") == "yes"};

  std::string measurement;
  for (const std::uint8_t byte : report.mr_enclave.m) measurement += hexadecimal(byte, 2);
  identity = {{"mrenclave", measurement},
              {"debug", (report.attributes.flags & SGX_FLAGS_DEBUG) != 0 ? "yes" : "no"},
              {"xfrm", "0x" + hexadecimal(report.attributes.xfrm, 1)},
              {"heap_can_grow", EDMM_supported != 0 ? "yes" : "no"},
              {"data", params.text("data")}};
  return ready_reply(identity);
}

std::string answer(const Request& request) {
  if (identity.empty()) throw Invalid("the enclave has not started");
  return reply_to(request, [&] {
    // What the host read back comes with the request, and never overrides the enclave's own.
    Proofs proofs = identity;
    proofs.merge(request.params.under("proof."));
    proofs["heap"] = platform::pages_added() == 0 ? "static" : "grown";
    return proofs;
  });
}

// One request at a time, whatever the host does with its threads.
void reply_with(const char* line, char* reply, std::size_t capacity,
                std::string (*handle)(const Request&)) {
  static std::atomic<bool> busy{false};
  if (line == nullptr || reply == nullptr || capacity == 0 || busy.exchange(true)) return;
  std::string text = or_refusal([&] { return handle(parse_request(line)); });
  if (text.size() >= capacity) {
    text = or_refusal([]() -> std::string { throw Failed("the enclave's reply is too long"); });
  }
  reply[text.copy(reply, capacity - 1)] = '\0';
  busy = false;
}

}  // namespace
}  // namespace sgxbench::trusted

void ecall_start(const char* line, char* reply, std::size_t capacity) {
  using namespace sgxbench;
  trusted::reply_with(line, reply, capacity,
                      [](const Request& request) { return trusted::start(request.params); });
}

void ecall_request(const char* line, char* reply, std::size_t capacity) {
  sgxbench::trusted::reply_with(line, reply, capacity, sgxbench::trusted::answer);
}
