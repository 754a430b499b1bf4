#include "harness/json.hpp"

#include <stdio.h>  // NOLINT(modernize-deprecated-headers): an enclave has no std::snprintf.

namespace sgxbench {
namespace {

std::string quoted(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string json{'"'};
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || c == '"' || c == '\\') {
      json += {'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]};
    } else {
      json += c;
    }
  }
  return json + "\"";
}

}  // namespace

std::string decimal(double value) {
  char digits[32];
  (void)snprintf(digits, sizeof digits, "%.15g", value);
  return digits;
}

JsonObject& JsonObject::add(std::string_view key, const std::string& json) {
  if (!members_.empty()) members_ += ',';
  members_ += quoted(key) + ":" + json;
  return *this;
}

JsonObject& JsonObject::text(std::string_view key, std::string_view value) {
  return add(key, quoted(value));
}

JsonObject& JsonObject::texts(std::string_view key, const std::vector<std::string>& values) {
  std::string items;
  for (const std::string& value : values) items += quoted(value) + ',';
  if (!items.empty()) items.pop_back();
  return add(key, '[' + items + ']');
}

JsonObject& JsonObject::whole(std::string_view key, std::uint64_t value) {
  return add(key, std::to_string(value));
}

JsonObject& JsonObject::real(std::string_view key, double value) {
  return add(key, decimal(value));
}

JsonObject& JsonObject::null(std::string_view key) { return add(key, "null"); }

JsonObject& JsonObject::object(std::string_view key, const JsonObject& value) {
  return add(key, value.str());
}

}  // namespace sgxbench
