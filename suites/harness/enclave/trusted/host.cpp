// What the enclave tells the host and asks of it: refusals, the clock's rate, and the user's files.
#include <algorithm>
#include <vector>

#include "enclave_t.h"
#include "harness/enclave/trusted/state.hpp"
#include "harness/platform.hpp"

void sgxbench::trusted::serve_ecall(const std::function<void()>& work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    const Refusal refusal = as_refusal(error);
    ocall_refuse(refusal.status() == std::string("wrong") ? 1 : 0, refusal.what());
  }
}

namespace sgxbench::platform {

double ticks_per_second() { return trusted::state.ticks_per_second; }

bool has_vbmi2() { return trusted::state.has_vbmi2; }

std::uint64_t file_bytes(const std::string& path) {
  int found = 0;
  std::uint64_t bytes = 0;
  trusted::require_ocall(ocall_file_bytes(&found, path.c_str(), &bytes), found);
  return bytes;
}

void read_file(const std::string& path, std::span<std::byte> into) {
  // An OCALL's buffer lies on the host's stack, and must itself be inside the enclave.
  std::vector<std::byte> piece(std::size_t{256} << 10);
  for (std::size_t at = 0; at < into.size(); at += piece.size()) {
    const std::size_t bytes = std::min(piece.size(), into.size() - at);
    int read = 0;
    trusted::require_ocall(ocall_read_file(&read, path.c_str(), at, piece.data(), bytes), read);
    std::copy_n(piece.data(), bytes, into.data() + at);
  }
}

}  // namespace sgxbench::platform
