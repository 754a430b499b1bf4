// The enclave driver. docs/driver.md gives its protocol.
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "harness/counting.hpp"
#include "harness/enclave/untrusted/enclave.hpp"
#include "harness/enclave/untrusted/host_benchmark.hpp"
#include "harness/enclave/untrusted/quoting.hpp"
#include "harness/json.hpp"
#include "harness/linux/counters.hpp"
#include "harness/linux/cpu.hpp"
#include "harness/linux/memory.hpp"
#include "harness/linux/serve.hpp"
#include "harness/linux/threads.hpp"

namespace sgxbench::untrusted {
namespace {

// The CPU holds its counters back while a thread is inside, unless the thread has opted in, which
// only a debug enclave's can. The SDK opts them in if it finds this variable when it creates the
// enclave, and says nothing if that fails (psw/urts/urts_com.h).
void opt_in_to_counters() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs between requests.
  setenv("SGX_DBG_OPTIN", "1", 1);
}

// Empty if counters see inside. Where they do not, they still count the little that runs outside.
std::string why_uncounted(const Enclave& enclave) {
  if (SGXBENCH_MODE == std::string("simulation")) return {};
  if (!enclave.debug()) return "a production enclave hides from the counters: add --debug-enclave";
  return os::why_unseen([&](std::uint64_t rounds) { enclave.spin(rounds); },
                        "the debug enclave's threads did not opt in to the counters: it must be "
                        "loaded for counting, by a process that may write to /proc/self/mem");
}

class Driver {
 public:
  Driver(std::string level, std::string data) : level_(std::move(level)), data_(std::move(data)) {}

  std::string reply(const std::string& line) {
    const Request request = parse_request(line);
    if (request.verb == "load") return load(request.params);
    if (request.verb == "collateral") return ready_reply(collateral(request.params));
    if (!enclave_) throw Invalid("no enclave is loaded");
    if (request.verb == "quote") return ready_reply(quote(*enclave_, request.params));
    return forward(*enclave_, request, line);
  }

 private:
  std::string load(const Params& params) {
    enclave_.reset();  // First, so that the two never need the EPC together.
    os::prepare_host(params);
    // The paper's way to place an enclave: the kernel takes EPC from the node that asks for it.
    os::use_cpus({params.small("enclave_cpu", 0, os::max_cpu)});
    node_ = std::to_string(os::nodes_of_threads().at(0));
    if (params.has("memory_node") && params.text("memory_node") != node_) {
      throw Skipped("the enclave is meant for node " + params.text("memory_node") +
                    ", and would be built on node " + node_);
    }
    if (asks_for_counters(params)) opt_in_to_counters();
    enclave_.emplace(params.text("image"), params.text("debug") == "yes",
                     params.text("heap") == "growing");
    return enclave_->start("start\t-\tlevel=" + level_ + "\tdata=" + data_ +
                           "\theap=" + params.text("heap") + "\ttsc_hz=" + decimal(os::tsc_hz()) +
                           "\tvbmi2=" + (os::has_vbmi2() ? "yes" : "no"));
  }

  std::string forward(const Enclave& enclave, Request request, std::string line) {
    os::prepare_host(request.params);
    Proofs proofs = os::placement_proofs();
    // Nothing tells which node an EPC page is on, so that is not claimed.
    if (data_ == "inside") proofs.erase("memory_node");
    proofs["enclave_built_on_node"] = node_;
    if (request.verb == "run" && asks_for_counters(request.params)) {
      if (const std::string reason = why_uncounted(enclave); !reason.empty()) {
        proofs["counters"] = "skipped: " + reason;
        request.params.set("counters", "no");
        line += "\tcounters=no";
      }
    }
    if (const HostRun run = host_benchmark(request.benchmark); run && request.verb == "run") {
      Result result = run_counting(request.params, [&] { return run(request.params, enclave); });
      result.proofs.merge(proofs);
      return run_reply(result);
    }
    for (const auto& [name, value] : proofs) line.append("\tproof.").append(name) += "=" + value;
    return enclave.request(line);
  }

  std::string level_;
  std::string data_;
  std::string node_;
  std::optional<Enclave> enclave_;
};

int run_driver(const std::vector<std::string>& words) {
  if (words.size() != 4 || words[0] != "--level" || words[2] != "--data") {
    std::cerr << "usage: --level LEVEL --data inside|outside\n"
                 "The sgxbench command starts this program itself.\n";
    return 2;
  }
  Driver driver(words[1], words[3]);
  const auto start = [] {
    return Proofs{{"enclave", SGXBENCH_MODE}, {"sgx_sdk", SGXBENCH_SDK_VERSION}};
  };
  return os::serve(words[1], {start, [&](const std::string& line) { return driver.reply(line); }});
}

}  // namespace
}  // namespace sgxbench::untrusted

int main(int argc, char** argv) { return sgxbench::untrusted::run_driver({argv + 1, argv + argc}); }
