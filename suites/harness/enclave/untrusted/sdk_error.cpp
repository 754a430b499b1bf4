#include "harness/enclave/untrusted/sdk_error.hpp"

#include <iomanip>
#include <map>
#include <sstream>

namespace sgxbench::untrusted {

std::string name_of(sgx_status_t status) {
  static const std::map<sgx_status_t, const char*> names{
#include "sdk_error_names.inc"
  };
  const auto found = names.find(status);
  std::ostringstream text;
  text << (found == names.end() ? "an unknown SDK error" : found->second) << " (0x" << std::hex
       << std::setw(4) << std::setfill('0') << static_cast<unsigned>(status) << ")";
  return text.str();
}

}  // namespace sgxbench::untrusted
