// calls/one and calls/copy in an enclave, which the host times around its ECALLs.
#include <sgx_urts.h>
#include <sgx_uswitchless.h>

#include "calls/host/cases.hpp"
#include "enclave_u.h"
#include "harness/enclave/untrusted/host_benchmark.hpp"
#include "harness/linux/threads.hpp"

namespace sgxbench::calls {
namespace {

using untrusted::Enclave;

std::uint64_t address_of(Mailbox& mailbox) { return reinterpret_cast<std::uint64_t>(&mailbox); }

Result time_calls(const OneCall& one, const Enclave& enclave) {
  return one.run([&](Mailbox& mailbox, std::uint64_t calls) {
    std::uint64_t value = 0;
    if (one.call == Call::queue) {
      enclave.call(ecall_calls_count_by_queue, &value, calls, address_of(mailbox));
    } else if (one.call == Call::ocall || one.call == Call::switchless_ocall) {
      enclave.call(ecall_calls_count_by_ocall, &value, calls, one.switchless() ? 1 : 0);
    } else {
      const auto ecall =
          one.switchless() ? ecall_calls_successor_switchless : ecall_calls_successor;
      for (std::uint64_t call = 0; call < calls; ++call) ecall(enclave.id(), &value, value);
    }
    return value;
  });
}

sgx_uswitchless_worker_stats_t worker_totals;
unsigned worker_cpu = 0;

// The SDK makes an ordinary call, and says nothing, whenever its worker does not answer in time.
Result time_switchless(const OneCall& one, const Enclave& loaded, const Params& params) {
  const bool inward = one.call == Call::switchless_ecall;
  sgx_uswitchless_config_t config{};
  config.num_tworkers = inward ? 1 : 0;
  config.num_uworkers = inward ? 0 : 1;
  config.callback_func[SGX_USWITCHLESS_WORKER_EVENT_EXIT] = [](auto, auto, const auto* stats) {
    worker_totals = *stats;
  };
  std::array<const void*, MAX_EX_FEATURES_COUNT> features{};
  features[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] = &config;
  worker_totals = {};

  config.callback_func[SGX_USWITCHLESS_WORKER_EVENT_START] = [](auto, auto, const auto*) {
    os::pin_to(worker_cpu);
  };
  // The SDK also starts a thread that wakes every 50 us, on its creator's CPU. With no third CPU
  // it goes beside the side that is outside the enclave, where an interruption costs least.
  const std::vector<unsigned> cpus = params.list("cpus", ',', os::max_cpu);
  worker_cpu = cpus.at(1 % cpus.size());
  os::pin_to(cpus.size() > 2 ? cpus[2] : inward ? cpus[0] : worker_cpu);
  auto enclave = loaded.twin(SGX_CREATE_ENCLAVE_EX_SWITCHLESS, features.data());
  Result result = time_calls(one, *enclave);
  enclave.reset();

  const auto [served, missed] = worker_totals;
  if (served < one.count / 2 || missed > served / 20) {
    throw Skipped("the SDK's worker served " + std::to_string(served) + " calls and missed " +
                  std::to_string(missed) + ", so they were not switchless: it needs an idle CPU");
  }
  result.metrics.emplace_back("fallbacks", static_cast<double>(missed));
  return result;
}

Result run_one(const Params& params, const Enclave& loaded) {
  const OneCall one(params);
  if (one.call == Call::system) throw Skipped("an enclave cannot make a system call");
  return one.switchless() ? time_switchless(one, loaded, params) : time_calls(one, loaded);
}

Result run_copy(const Params& params, const Enclave& loaded) {
  const CopyCase copy(params);
  if (copy.way == Way::direct) throw Skipped("an enclave cannot make a system call");
  loaded.call(ecall_calls_prepare, copy.bytes, copy.requesters, copy.copies, copy.calls_a_copy);
  Result result = copy.run([&](unsigned thread, Mailbox& mailbox) {
    std::uint64_t returned = 0;
    loaded.call(ecall_calls_copy, &returned, thread,
                copy.way == Way::exitless ? address_of(mailbox) : 0);
    return returned;
  });
  loaded.call(ecall_calls_check, &result.answer.emplace());
  return result;
}

const untrusted::HostRegistration one("calls/one", run_one);
const untrusted::HostRegistration copy("calls/copy", run_copy);

}  // namespace
}  // namespace sgxbench::calls

using namespace sgxbench::calls;

std::uint64_t ocall_calls_successor(std::uint64_t value) { return successor(value); }
std::uint64_t ocall_calls_successor_switchless(std::uint64_t value) { return successor(value); }
std::uint64_t ocall_calls_system() { return system_call(0); }
void ocall_calls_nudge(std::uint64_t mailbox) { nudge(*reinterpret_cast<Mailbox*>(mailbox)); }
