// Stands in for Intel's two DCAP libraries. It answers from the files in the folder STAND_IN, and
// its quote is the file `quote` with the enclave's report written in, so its signature is wrong.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

namespace {

std::string file(const std::string& name) {
  std::ifstream in(std::getenv("STAND_IN") + ("/" + name), std::ios::binary);
  return {std::istreambuf_iterator<char>(in), {}};
}

unsigned status(const std::string& function) {
  std::puts("a line of the library's log");
  return std::strtoul(file(function).c_str(), nullptr, 16);
}

struct Collateral {
  std::uint32_t version;
  std::uint32_t tee_type;
  struct {
    const char* bytes;
    std::uint32_t size;
  } parts[7];
};

}  // namespace

extern "C" {

unsigned sgx_qe_get_target_info(void* target) {
  std::memset(target, 0, 512);
  return status(__func__);
}

unsigned sgx_qe_get_quote_size(std::uint32_t* size) {
  *size = file("quote").size();
  return status(__func__);
}

unsigned sgx_qe_get_quote(const void* report, std::uint32_t size, char* quote) {
  if (!file("crash").empty()) std::abort();
  file("quote").copy(quote, size);
  std::memcpy(quote + 48, report, 384);
  return status(__func__);
}

unsigned sgx_ql_get_quote_verification_collateral(const char* fmspc, std::uint16_t size,
                                                  const char* ca, Collateral** found) {
  static std::string texts[7];
  static Collateral collateral;
  if (std::string(fmspc, size) + ca != file("platform")) return 0xe002;
  for (int part = 0; part < 7; ++part) {
    texts[part] = file(std::to_string(part));
    collateral.parts[part] = {texts[part].c_str(),
                              static_cast<std::uint32_t>(texts[part].size() + 1)};
  }
  *found = &collateral;
  return status(__func__);
}

unsigned sgx_ql_free_quote_verification_collateral(Collateral*) { return 0; }
}
