// One loaded enclave, and the host's side of its OCALLs.
#pragma once

#include <sgx_eid.h>
#include <sgx_report.h>

#include <string>

namespace sgxbench::untrusted {

class Enclave {
 public:
  // Loads a signed image. Its pages come from the EPC of the calling thread's NUMA node.
  Enclave(const std::string& image, bool debug, bool growing);
  ~Enclave();
  Enclave(const Enclave&) = delete;
  Enclave& operator=(const Enclave&) = delete;

  // Each returns the enclave's line of JSON, or throws the Refusal of an OCALL that failed.
  [[nodiscard]] std::string start(const std::string& line) const;
  [[nodiscard]] std::string request(const std::string& line) const;

  // A report that only the `target` enclave can check.
  [[nodiscard]] sgx_report_t report(const sgx_target_info_t& target,
                                    const sgx_report_data_t& data) const;

 private:
  sgx_enclave_id_t id_ = 0;
};

}  // namespace sgxbench::untrusted
