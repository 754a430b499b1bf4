// One line of the driver's input, as docs/driver.md gives it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/refusal.hpp"

namespace sgxbench {

inline constexpr unsigned max_threads = 1024;
// Far beyond any host, and small enough that sums and multiples of sizes cannot overflow.
inline constexpr std::uint64_t max_bytes = std::uint64_t{1} << 46;

// Every getter throws Invalid if the parameter is missing, malformed or out of range.
class Params {
 public:
  void set(const std::string& name, const std::string& value) { values_[name] = value; }

  [[nodiscard]] bool has(const std::string& name) const { return values_.count(name) != 0; }
  [[nodiscard]] const std::string& text(const std::string& name) const;
  [[nodiscard]] std::uint64_t number(const std::string& name, std::uint64_t least = 0,
                                     std::uint64_t most = UINT64_MAX) const;
  [[nodiscard]] unsigned small(const std::string& name, unsigned least, unsigned most) const {
    return static_cast<unsigned>(number(name, least, most));
  }
  [[nodiscard]] std::vector<unsigned> list(const std::string& name, char separator,
                                           unsigned most) const;
  [[nodiscard]] double real(const std::string& name, double least, double most) const;
  // Those whose names start with `prefix`, by the rest of their names.
  [[nodiscard]] std::map<std::string, std::string> under(const std::string& prefix) const;
  [[nodiscard]] unsigned threads() const { return small("threads", 1, max_threads); }

  template <class T>
  [[nodiscard]] T choice(const std::string& name,
                         std::initializer_list<std::pair<const char*, T>> choices) const {
    for (const auto& [word, value] : choices) {
      if (text(name) == word) return value;
    }
    throw Invalid(name + "='" + text(name) + "' is not one of its choices");
  }

 private:
  std::map<std::string, std::string> values_;
};

struct Request {
  std::string verb;
  std::string benchmark;
  Params params;
};

Request parse_request(std::string_view line);

}  // namespace sgxbench
