// The ways in which a case can end without a time. docs/driver.md gives their meanings.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace sgxbench {

class Refusal : public std::runtime_error {
 public:
  Refusal(const char* status, const std::string& reason)
      : std::runtime_error(reason), status_(status) {}
  [[nodiscard]] const char* status() const { return status_; }

 private:
  const char* status_;
};

struct Invalid : Refusal {
  explicit Invalid(const std::string& reason) : Refusal("invalid", reason) {}
};

struct Skipped : Refusal {
  explicit Skipped(const std::string& reason) : Refusal("skipped", reason) {}
};

struct WrongAnswer : Refusal {
  explicit WrongAnswer(const std::string& reason) : Refusal("wrong", reason) {}
};

struct Failed : Refusal {
  explicit Failed(const std::string& reason) : Refusal("failed", reason) {}
};

inline Refusal as_refusal(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) return *refusal;
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return {"failed", out_of_memory ? "the benchmark ran out of memory" : error.what()};
}

}  // namespace sgxbench
