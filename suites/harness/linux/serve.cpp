#include "harness/linux/serve.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <iostream>

#include "harness/json.hpp"
#include "harness/linux/cpu.hpp"
#include "harness/linux/memory.hpp"
#include "harness/linux/threads.hpp"

namespace sgxbench::os {
namespace {

void say(const std::string& line) { std::cout << line << '\n' << std::flush; }

}  // namespace

int serve(const std::string& level, const Service& service) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  bool ready = false;
  say(or_refusal([&] {
    const std::vector<std::string> levels = runnable_levels();
    if (std::find(levels.begin(), levels.end(), level) == levels.end()) {
      throw Skipped("this CPU cannot run the level " + level);
    }
    Proofs proofs = service.start();
    proofs["level"] = level;
    proofs["tsc_hz"] = decimal(std::round(tsc_hz()));
    ready = true;
    return ready_reply(proofs);
  }));
  if (!ready) return 1;
  for (std::string line; std::getline(std::cin, line);) {
    say(or_refusal([&] { return service.reply(line); }));
  }
  return 0;
}

bool prepare_host(const Params& params) {
  use_cpus(params.list("cpus", ',', max_cpu));
  return use_placement(placement_of(params));
}

}  // namespace sgxbench::os
