// The host's side of io.edl.
#include <optional>

#include "enclave_u.h"
#include "harness/enclave/untrusted/enclave.hpp"
#include "io/host/file.hpp"

using namespace sgxbench;

namespace {

std::optional<io::File> file;

}  // namespace

int ocall_io_open(const char* path) {
  return untrusted::serve_ocall([&] { file.emplace(path, "wb"); });
}

int ocall_io_write(const std::uint8_t* data, std::size_t bytes, std::uint64_t flush) {
  return untrusted::serve_ocall([&] {
    file.value().write(data, bytes);
    if (flush != 0) file->flush();
  });
}

void ocall_io_close() { file.reset(); }
