// Writes the driver's replies. JSON libraries want iostream or locales, which an enclave lacks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sgxbench {

std::string decimal(double value);

class JsonObject {
 public:
  JsonObject& text(std::string_view key, std::string_view value);
  JsonObject& texts(std::string_view key, const std::vector<std::string>& values);
  JsonObject& whole(std::string_view key, std::uint64_t value);
  JsonObject& real(std::string_view key, double value);
  JsonObject& null(std::string_view key);
  JsonObject& object(std::string_view key, const JsonObject& value);

  [[nodiscard]] std::string str() const { return "{" + members_ + "}"; }

 private:
  JsonObject& add(std::string_view key, const std::string& json);

  std::string members_;
};

}  // namespace sgxbench
