// oltp/together, oltp/copy and oltp/create, which the host times around its ECALLs.
#include "enclave_u.h"
#include "harness/enclave/untrusted/host_benchmark.hpp"
#include "oltp/host/copying.hpp"
#include "oltp/host/together.hpp"

namespace sgxbench::oltp {
namespace {

using untrusted::Enclave;

Result enclaves_together(const Params& params, const Enclave& loaded) {
  std::vector<std::unique_ptr<Enclave>> twins;
  while (twins.size() + 1 < tenants_of(params)) twins.push_back(loaded.twin());
  const auto of = [&](unsigned i) -> const Enclave& { return i == 0 ? loaded : *twins[i - 1]; };
  const std::uint64_t bytes = params.number("bytes");
  const std::uint64_t operations = params.number("operations");
  return run_together(params, {[&](unsigned i) { of(i).call(ecall_oltp_fill, bytes, operations); },
                               [&](unsigned i) { of(i).call(ecall_oltp_run); },
                               [&](unsigned i) {
                                 std::uint64_t digest = 0;
                                 of(i).call(ecall_oltp_check, &digest);
                                 return digest;
                               }});
}

Result copy_in(const Params& params, const Enclave& loaded) {
  return run_copy(params, [&](std::span<const std::uint64_t> words, Range part) {
    std::uint64_t sum = 0;
    loaded.call(ecall_oltp_copy, &sum, words.data(), words.size(), part.begin, part.end);
    return sum;
  });
}

// The case has no inputs to share, so the collector loads a new enclave for each repetition.
Result creation(const Params& params, const Enclave& loaded) {
  const std::uint64_t bytes = params.number("bytes");
  const auto holds = [&](std::uint64_t wanted) {
    int given = 0;
    loaded.call(ecall_oltp_heap_holds, &given, wanted);
    return given != 0;
  };
  if (!holds(bytes - pow2(20)) || holds(bytes + pow2(20))) {
    throw WrongAnswer("the enclave's heap is not of the size that was asked for");
  }
  return {std::nullopt, {{"time", loaded.seconds_to_create()}}, {}};
}

const untrusted::HostRegistration together("oltp/together", enclaves_together);
const untrusted::HostRegistration copy("oltp/copy", copy_in);
const untrusted::HostRegistration create("oltp/create", creation);

}  // namespace
}  // namespace sgxbench::oltp
