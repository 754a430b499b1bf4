// calls/one and calls/copy in an ordinary process.
#include <unistd.h>

#include "calls/copier.hpp"
#include "calls/host/cases.hpp"

namespace sgxbench::calls {
namespace {

std::uint64_t ask(Mailbox& mailbox, std::uint64_t value) {
  return mailbox.ask(value, [&] { nudge(mailbox); });
}

Result run_one(const Params& params) {
  const OneCall one(params);
  if (one.call != Call::system && one.call != Call::queue) {
    throw Skipped("only an enclave has call=" + params.text("call"));
  }
  const auto parent = static_cast<std::uint64_t>(getppid());
  return one.run([&](Mailbox& mailbox, std::uint64_t calls) {
    std::uint64_t right = 0;
    for (std::uint64_t call = 0; call < calls; ++call) {
      right = one.call == Call::queue ? ask(mailbox, right) : right + (system_call(0) == parent);
    }
    return right;
  });
}

Result run_copy(const Params& params) {
  const CopyCase copy(params);
  if (copy.way == Way::exits) throw Skipped("only an enclave has exits");
  Copier copier(copy.bytes, copy.requesters, copy.copies, copy.calls_a_copy);
  Result result = copy.run([&](unsigned thread, Mailbox& mailbox) {
    return copier.run(thread,
                      [&] { return copy.way == Way::direct ? system_call(0) : ask(mailbox, 0); });
  });
  result.answer = copier.check();
  return result;
}

template <class Case>
Needs needs(const Params& params) {
  return Case(params).needs();
}

const Registration one("calls/one", {needs<OneCall>, run_one});
const Registration copy("calls/copy", {needs<CopyCase>, run_copy});

}  // namespace
}  // namespace sgxbench::calls
