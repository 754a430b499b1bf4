// The native driver. docs/driver.md gives its protocol.
#include <malloc.h>

#include <iostream>
#include <string>
#include <vector>

#include "build_facts.hpp"
#include "harness/benchmark.hpp"
#include "harness/input_cache.hpp"
#include "harness/json.hpp"
#include "harness/linux/cpu.hpp"
#include "harness/linux/memory.hpp"
#include "harness/linux/serve.hpp"

namespace sgxbench {
namespace {

std::string description() {
  std::vector<std::string> names;
  for (const auto& [name, benchmark] : benchmarks()) names.push_back(name);
  JsonObject sgx;
  for (const auto& [name, value] : os::sgx_cpuid()) sgx.whole(name, value);
  return JsonObject()
      .texts("levels", os::runnable_levels())
      .text("compiler", build_facts::compiler)
      .text("flags", build_facts::flags)
      .text("suite_code", build_facts::suite_code)
      .texts("benchmarks", names)
      .object("sgx", sgx)
      .str();
}

std::string reply(const std::string& line) {
  const Request request = parse_request(line);
  if (request.verb == "run") {
    if (os::prepare_host(request.params)) forget_inputs();
    // Memory that an earlier case freed would spare this one its page faults.
    malloc_trim(0);
  }
  return reply_to(request, os::placement_proofs);
}

int run_driver(const std::vector<std::string>& words) {
  using Words = std::vector<std::string>;
  if (words == Words{"--describe"}) {
    std::cout << description() << '\n';
    return 0;
  }
  const bool ssbd = words == Words{"--setting", "ssbd"};
  if (!ssbd && words != Words{"--setting", "plain"}) {
    std::cerr << "usage: --describe | --setting plain|ssbd\n"
                 "The sgxbench command starts this program itself.\n";
    return 2;
  }
  const auto start = [ssbd] {
    os::set_ssbd(ssbd);
    return Proofs{{"ssbd", ssbd ? "on" : "off"}};
  };
  return os::serve(SGXBENCH_LEVEL, {start, reply});
}

}  // namespace
}  // namespace sgxbench

int main(int argc, char** argv) { return sgxbench::run_driver({argv + 1, argv + argc}); }
