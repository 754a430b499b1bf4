// The enclave's side of calls.edl.
#include <sgx_lfence.h>
#include <sgx_trts.h>

#include <memory>

#include "calls/copier.hpp"
#include "calls/mailbox.hpp"
#include "enclave_t.h"
#include "harness/enclave/trusted/state.hpp"

using namespace sgxbench;

namespace {

std::unique_ptr<calls::Copier> copier;

calls::Copier& prepared() {
  if (!copier) throw Failed("the enclave has nothing to copy");
  return *copier;
}

// Gives a function that sends its argument through the mailbox.
auto through(std::uint64_t address) {
  auto* const mailbox = reinterpret_cast<calls::Mailbox*>(address);
  if (address == 0 || address % alignof(calls::Mailbox) != 0 ||
      sgx_is_outside_enclave(mailbox, sizeof *mailbox) == 0) {
    throw Failed("the mailbox is not aligned, or not wholly outside the enclave");
  }
  sgx_lfence();
  return
      [=](std::uint64_t value) { return mailbox->ask(value, [=] { ocall_calls_nudge(address); }); };
}

}  // namespace

std::uint64_t ecall_calls_successor(std::uint64_t value) { return value + 1; }
std::uint64_t ecall_calls_successor_switchless(std::uint64_t value) { return value + 1; }

std::uint64_t ecall_calls_count_by_ocall(std::uint64_t calls, int switchless) {
  const auto successor = switchless != 0 ? ocall_calls_successor_switchless : ocall_calls_successor;
  std::uint64_t value = 0;
  for (std::uint64_t call = 0; call < calls; ++call) successor(&value, value);
  return value;
}

std::uint64_t ecall_calls_count_by_queue(std::uint64_t calls, std::uint64_t mailbox) {
  std::uint64_t value = 0;
  trusted::serve_ecall([&] {
    const auto successor = through(mailbox);
    for (std::uint64_t call = 0; call < calls; ++call) value = successor(value);
  });
  return value;
}

void ecall_calls_prepare(std::uint64_t bytes, unsigned threads, std::uint64_t copies,
                         unsigned calls_a_copy) {
  trusted::serve_ecall([&] {
    if (bytes / cache_line_bytes < threads) throw Failed("a thread would have nothing to copy");
    copier.reset();
    copier = std::make_unique<calls::Copier>(bytes, threads, copies, calls_a_copy);
  });
}

std::uint64_t ecall_calls_copy(unsigned thread, std::uint64_t mailbox) {
  std::uint64_t returned = 0;
  trusted::serve_ecall([&] {
    if (mailbox != 0) {
      returned = prepared().run(thread, [ask = through(mailbox)] { return ask(0); });
      return;
    }
    returned = prepared().run(thread, [] {
      std::uint64_t result = 0;
      ocall_calls_system(&result);
      return result;
    });
  });
  return returned;
}

std::uint64_t ecall_calls_check() {
  std::uint64_t digest = 0;
  trusted::serve_ecall([&] { digest = prepared().check(); });
  return digest;
}
