#include "harness/request.hpp"

#include <cstdlib>

#include "harness/json.hpp"

namespace sgxbench {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> fields(1);
  for (const char c : text) {
    if (c == separator) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  return fields;
}

std::uint64_t whole_number(const std::string& name, const std::string& text, std::uint64_t least,
                           std::uint64_t most) {
  constexpr std::size_t max_digits = 19;  // Any 19 digits fit 64 bits.
  const bool digits = !text.empty() && text.size() <= max_digits &&
                      text.find_first_not_of("0123456789") == std::string::npos;
  const std::uint64_t value = std::strtoull(text.c_str(), nullptr, 10);
  if (!digits || value < least || value > most) {
    throw Invalid(name + "='" + text + "' is not a whole number from " + std::to_string(least) +
                  " to " + std::to_string(most));
  }
  return value;
}

}  // namespace

const std::string& Params::text(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) throw Invalid("the parameter '" + name + "' is missing");
  return found->second;
}

std::uint64_t Params::number(const std::string& name, std::uint64_t least,
                             std::uint64_t most) const {
  return whole_number(name, text(name), least, most);
}

std::vector<unsigned> Params::list(const std::string& name, char separator, unsigned most) const {
  std::vector<unsigned> numbers;
  for (const std::string& field : split(text(name), separator)) {
    numbers.push_back(static_cast<unsigned>(whole_number(name, field, 0, most)));
  }
  return numbers;
}

double Params::real(const std::string& name, double least, double most) const {
  const std::string& digits = text(name);
  char* end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  const bool in_range = value >= least && value <= most;  // False for NaN.
  if (digits.empty() || end != digits.c_str() + digits.size() || !in_range) {
    throw Invalid(name + "='" + digits + "' is not a number from " + decimal(least) + " to " +
                  decimal(most));
  }
  return value;
}

std::map<std::string, std::string> Params::under(const std::string& prefix) const {
  std::map<std::string, std::string> found;
  for (const auto& [name, value] : values_) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = value;
  }
  return found;
}

Request parse_request(std::string_view line) {
  const std::vector<std::string> fields = split(line, '\t');
  if (fields.size() < 2) throw Invalid("a request needs a verb and a benchmark");
  Request request{fields[0], fields[1], {}};
  for (std::size_t i = 2; i < fields.size(); ++i) {
    const std::size_t equals = fields[i].find('=');
    if (equals == std::string::npos) throw Invalid("'" + fields[i] + "' is not key=value");
    request.params.set(fields[i].substr(0, equals), fields[i].substr(equals + 1));
  }
  return request;
}

}  // namespace sgxbench
