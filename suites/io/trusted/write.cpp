// io/write in an enclave: the SDK's protected files, or sealing with an OCALL.
#include <sgx_tprotected_fs.h>
#include <sgx_tseal.h>

#include <cerrno>
#include <memory>

#include "enclave_t.h"
#include "harness/enclave/trusted/state.hpp"
#include "io/records.hpp"

namespace sgxbench::io {
namespace {

// An OCALL's buffer lies on the host's stack.
constexpr std::size_t most_ocall_bytes = pow2(20);

void must(bool done, const char* function) {
  if (done) return;
  throw Failed(std::string(function) + " failed (errno " + std::to_string(errno) +
               "): check that the temporary folder has room, and a short path");
}

using Protected = std::unique_ptr<SGX_FILE, decltype(&sgx_fclose)>;

Protected open_protected(const std::string& path, const char* mode) {
  Protected file(sgx_fopen_auto_key(path.c_str(), mode), sgx_fclose);
  must(file != nullptr, "sgx_fopen_auto_key");
  return file;
}

Result write_protected(Records& records) {
  Protected file = open_protected(records.path, "wb");
  records.write_all([&](const Bytes& record) {
    must(sgx_fwrite(record.data(), 1, record.size(), file.get()) == record.size(), "sgx_fwrite");
    must(sgx_fflush(file.get()) == 0, "sgx_fflush");
  });
  must(sgx_fclose(file.release()) == 0, "sgx_fclose");
  file = open_protected(records.path, "rb");
  return records.checked([&](Bytes& into) {
    return sgx_fread(into.data(), 1, into.size(), file.get()) == into.size();
  });
}

Result write_sealed(Records& records) {
  const auto size = static_cast<std::uint32_t>(records.size());
  const std::uint32_t sealed_size = sgx_calc_sealed_data_size(0, size);
  Bytes sealed(sealed_size);
  auto* const blob = reinterpret_cast<sgx_sealed_data_t*>(sealed.data());
  int done = 0;
  trusted::require_ocall(ocall_io_open(&done, records.path.c_str()), done);
  records.write_all([&](const Bytes& record) {
    if (sgx_seal_data(0, nullptr, size, record.data(), sealed_size, blob) != SGX_SUCCESS) {
      throw Failed("sgx_seal_data failed");
    }
    for (std::size_t at = 0; at < sealed_size; at += most_ocall_bytes) {
      const std::size_t bytes = std::min(most_ocall_bytes, sealed_size - at);
      const std::uint64_t last = at + bytes == sealed_size ? 1 : 0;
      trusted::require_ocall(ocall_io_write(&done, &sealed[at], bytes, last), done);
    }
  });
  ocall_io_close();

  std::vector<std::byte> file(records.count * sealed_size);
  check_answer("the size of the file", platform::file_bytes(records.path), file.size());
  platform::read_file(records.path, file);
  std::size_t at = 0;
  return records.checked([&](Bytes& into) {
    if (at == file.size()) return false;
    std::copy_n(reinterpret_cast<const std::uint8_t*>(&file[at]), sealed_size, sealed.data());
    at += sealed_size;
    std::uint32_t length = size;
    return sgx_get_encrypt_txt_len(blob) == size &&
           sgx_unseal_data(blob, nullptr, nullptr, into.data(), &length) == SGX_SUCCESS;
  });
}

Needs no_needs(const Params& /*params*/) { throw Invalid("the native driver gives the needs"); }

Result run(const Params& params) {
  const Method method = method_of(params);
  if (method == Method::fwrite) throw Skipped("an enclave has no fwrite");
  Records records(params);
  return method == Method::sgx_fwrite ? write_protected(records) : write_sealed(records);
}

const Registration write("io/write", {no_needs, run});

}  // namespace
}  // namespace sgxbench::io
