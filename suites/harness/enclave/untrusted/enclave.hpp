// One loaded enclave, and the host's side of its OCALLs.
#pragma once

#include <sgx_eid.h>
#include <sgx_error.h>
#include <sgx_report.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace sgxbench::untrusted {

class Enclave {
 public:
  // Loads a signed image. Its pages come from the EPC of the calling thread's NUMA node.
  // The last two are sgx_create_enclave_ex's.
  Enclave(std::string image, bool debug, bool growing, std::uint32_t features = 0,
          const void** feature_data = nullptr);
  ~Enclave();
  Enclave(const Enclave&) = delete;
  Enclave& operator=(const Enclave&) = delete;

  [[nodiscard]] sgx_enclave_id_t id() const { return id_; }
  [[nodiscard]] bool debug() const { return debug_; }
  [[nodiscard]] double seconds_to_create() const { return seconds_to_create_; }
  // One more enclave from the same image, started as this one was.
  [[nodiscard]] std::unique_ptr<Enclave> twin(std::uint32_t features = 0,
                                              const void** feature_data = nullptr) const;

  // Each returns the enclave's line of JSON, or throws the Refusal of an OCALL that failed.
  [[nodiscard]] std::string start(const std::string& line);
  [[nodiscard]] std::string request(const std::string& line) const;

  // Makes a suite's ECALL. Throws if it fails, or if it or one of its OCALLs refused.
  template <class Ecall, class... Arguments>
  void call(Ecall ecall, Arguments... arguments) const {
    conclude(ecall(for_this_thread(), arguments...));
  }

  // Goes round an empty loop inside.
  void spin(std::uint64_t rounds) const;

  // A report that only the `target` enclave can check.
  [[nodiscard]] sgx_report_t report(const sgx_target_info_t& target,
                                    const sgx_report_data_t& data) const;

 private:
  [[nodiscard]] sgx_enclave_id_t for_this_thread() const;
  static void conclude(sgx_status_t status);
  template <class Ecall>
  std::string converse(Ecall ecall, const std::string& line) const;

  std::string image_;
  bool debug_;
  bool growing_;
  std::string start_line_;
  sgx_enclave_id_t id_ = 0;
  double seconds_to_create_ = 0;
};

// Does an OCALL's work, and returns 1. No exception may cross the boundary, so after one it
// returns 0, and the request throws it once its ECALL has returned.
int serve_ocall(const std::function<void()>& work) noexcept;

}  // namespace sgxbench::untrusted
