// The types follow sgx_dcap_ql_wrapper.h, sgx_default_quote_provider.h and sgx_ql_lib_common.h.
#include "harness/enclave/untrusted/quoting.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace sgxbench::untrusted {
namespace {

struct Part {
  const std::uint8_t* bytes;
  std::uint32_t size;
};

struct Collateral {
  std::uint16_t major_version;
  std::uint16_t minor_version;
  std::uint32_t tee_type;
  Part pck_crl_issuer_chain;
  Part root_ca_crl;
  Part pck_crl;
  Part tcb_info_issuer_chain;
  Part tcb_info;
  Part qe_identity_issuer_chain;
  Part qe_identity;
};

// While it lives, what the library prints goes to standard error, and not among the replies.
// It is never unloaded, since it keeps enclaves of its own.
class Library {
 public:
  explicit Library(const char* name) : handle_(dlopen(name, RTLD_NOW)) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs.
    if (handle_ == nullptr) throw Failed(dlerror());
    replies_ = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  ~Library() {
    static_cast<void>(std::fflush(stdout));
    dup2(replies_, STDOUT_FILENO);
    close(replies_);
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  template <class... Arguments>
  void call(const std::string& name, Arguments... arguments) const {
    auto* function = reinterpret_cast<unsigned (*)(Arguments...)>(dlsym(handle_, name.c_str()));
    if (function == nullptr) throw Failed("Intel's DCAP library has no " + name);
    if (const unsigned status = function(arguments...)) {
      std::ostringstream text;
      text << name << " gave the error 0x" << std::hex << status;
      throw Failed(text.str());
    }
  }

 private:
  void* handle_;
  int replies_ = -1;
};

std::string encoded(std::span<const std::uint8_t> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : bytes) text.append({digits[byte >> 4U], digits[byte & 15U]});
  return text;
}

void decode(const Params& params, const std::string& name, std::span<std::uint8_t> bytes) {
  const std::string& text = params.text(name);
  bool good = text.size() == 2 * bytes.size();
  for (std::size_t index = 0; good && index < bytes.size(); ++index) {
    const char* pair = &text[2 * index];
    good = std::from_chars(pair, pair + 2, bytes[index], 16).ptr == pair + 2;
  }
  if (!good) throw Invalid(name + " is not " + std::to_string(bytes.size()) + " hexadecimal bytes");
}

}  // namespace

Proofs quote(const Enclave& enclave, const Params& params) {
  sgx_report_data_t data{};
  decode(params, "report_data", data.d);
  const Library library("libsgx_dcap_ql.so.1");
  sgx_target_info_t quoting_enclave{};
  library.call("sgx_qe_get_target_info", &quoting_enclave);
  const sgx_report_t report = enclave.report(quoting_enclave, data);
  std::uint32_t size = 0;
  library.call("sgx_qe_get_quote_size", &size);
  std::vector<std::uint8_t> bytes(size);
  library.call("sgx_qe_get_quote", &report, size, bytes.data());
  return {{"quote", encoded(bytes)}};
}

Proofs collateral(const Params& params) {
  std::array<std::uint8_t, 6> fmspc{};
  decode(params, "fmspc", fmspc);
  const Library library("libdcap_quoteprov.so.1");
  Collateral* found = nullptr;
  library.call("sgx_ql_get_quote_verification_collateral", fmspc.data(),
               static_cast<std::uint16_t>(fmspc.size()), params.text("ca").c_str(), &found);
  if (found == nullptr) throw Failed("Intel's quote provider gave no collateral");
  const auto hex = [](const Part& part) { return encoded({part.bytes, part.size}); };
  Proofs parts{{"pck_crl_issuer_chain", hex(found->pck_crl_issuer_chain)},
               {"root_ca_crl", hex(found->root_ca_crl)},
               {"pck_crl", hex(found->pck_crl)},
               {"tcb_info_issuer_chain", hex(found->tcb_info_issuer_chain)},
               {"tcb_info", hex(found->tcb_info)},
               {"qe_identity_issuer_chain", hex(found->qe_identity_issuer_chain)},
               {"qe_identity", hex(found->qe_identity)}};
  library.call("sgx_ql_free_quote_verification_collateral", found);
  return parts;
}

}  // namespace sgxbench::untrusted
