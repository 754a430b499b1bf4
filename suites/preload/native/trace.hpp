// A user's trace, streamed. docs/preload.md gives the format.
#pragma once

#include <charconv>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/refusal.hpp"
#include "preload/native/policy.hpp"

namespace sgxbench::preload {

class Trace {
 public:
  explicit Trace(std::string path) : path_(std::move(path)) {}

  // Gives the number of accesses.
  template <class Sink>
  std::uint64_t play(Sink& sink) {
    std::ifstream file(path_, std::ios::binary);
    if (!file) throw Invalid("cannot open the trace " + path_);
    std::vector<char> block(std::size_t{1} << 16);
    std::string_view rest;
    while (file || !rest.empty()) {
      const std::size_t end = rest.find('\n');
      if (std::min(end, rest.size()) > longest_line) refuse("it is longer than 4096 bytes");
      if (end == std::string_view::npos && file) {
        char* const free = std::ranges::copy(rest, block.data()).out;
        file.read(free, static_cast<std::streamsize>(block.size() - rest.size()));
        if (file.bad()) refuse("it cannot be read");
        rest = {block.data(), free + file.gcount()};
        continue;
      }
      if (Access next; read(rest.substr(0, end), next)) {
        sink(next);
        ++count_;
      }
      rest.remove_prefix(std::min(end, rest.size() - 1) + 1);
      ++line_;
    }
    if (count_ == 0) throw Invalid("the trace " + path_ + " has no accesses");
    return count_;
  }

 private:
  static constexpr std::size_t longest_line = 4096;

  // Whether the line is an access.
  bool read(std::string_view text, Access& into) {
    if (usual_order_ && read_plain(text, into)) return true;
    split(text);
    if (size_ == 0 || (count_ == 0 && !has_header_ && heading())) return false;
    into = access();
    return true;
  }

  // A short cut for `PAGE,SITE,r` as programs write it. Any other line takes the long way.
  static bool read_plain(std::string_view text, Access& into) {
    const char* const end = text.data() + text.size();
    const auto page = std::from_chars(text.data(), text.data() + text.size(), into.page);
    if (page.ec != std::errc{} || into.page >= page_limit) return false;
    if (page.ptr == end) return true;
    if (*page.ptr != ',' && *page.ptr != ' ') return false;
    const auto site = std::from_chars(page.ptr + 1, end, into.site);
    if (site.ec != std::errc{} || into.site >= site_limit) return false;
    if (site.ptr == end) return true;
    if (end - site.ptr != 2 || *site.ptr != *page.ptr) return false;
    into.write = site.ptr[1] == 'w';
    return site.ptr[1] == (into.write ? 'w' : 'r');
  }

  [[noreturn]] void refuse(const std::string& why) const {
    throw Invalid(path_ + ", line " + std::to_string(line_) + ": " + why);
  }
  static bool separates(char c) { return c == ',' || c == ';' || c == '|' || c == '\t'; }
  static bool pads(char c) { return c == ' ' || c == '"' || c == '\r'; }
  static bool is(std::string_view field, std::string_view word) {
    return std::ranges::equal(field, word, [](char a, char b) { return (a | 32) == b; });
  }

  // Such as #DIV/0! or #N/A, which would pass for a comment.
  static bool spreadsheet_error(std::string_view text) {
    const std::string_view cell = text.substr(0, text.find_first_of(",;|\t\r "));
    constexpr std::array errors{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
    return std::ranges::any_of(errors, [cell](const char* error) { return cell == error; });
  }

  void split(std::string_view text) {
    if (line_ == 1) {
      if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
      if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        refuse("it is UTF-16; save it as UTF-8");
      }
    }
    if (text.starts_with('#') && spreadsheet_error(text)) refuse("it has a spreadsheet's error");
    size_ = 0;
    std::size_t column = 0;
    bool filled = false;
    for (std::size_t at = 0; at < text.size() && text[at] != '#';) {
      if (separates(text[at]) || pads(text[at])) {
        if (text[at] == '\r' && at + 2 < text.size()) refuse("lines must end in LF or CRLF");
        if (separates(text[at++]) && !std::exchange(filled, false)) ++column;
        continue;
      }
      const std::size_t from = at;
      while (at < text.size() && !separates(text[at]) && !pads(text[at]) && text[at] != '#') ++at;
      if (column < fields_.size()) {
        while (size_ < column) fields_[size_++] = {};
        fields_[size_++] = text.substr(from, at - from);
      }
      ++column;
      filled = true;
    }
  }

  // A title or a header. One that names a column `page` gives the columns' order.
  bool heading() {
    const auto column = [this](std::string_view name) {
      std::size_t at = 0;
      while (at < size_ && !is(fields_[at], name)) ++at;
      return at < size_ ? at : fields_.size();
    };
    const auto numeric = [](std::string_view field) {
      return !field.empty() && field.find_first_of("-+0123456789") == 0;
    };
    if (numeric(field(page_)) || numeric(fields_[0])) return false;
    if (column("page") < size_) {
      page_ = column("page");
      site_ = column("site");
      mode_ = column("access");
      columns_ = size_;
      has_header_ = true;
      usual_order_ = page_ == 0 && site_ == 1 && mode_ == 2;
      return true;
    }
    const bool has_site = size_ <= 3 && numeric(field(site_));
    const bool bare_hex =
        !fields_[0].empty() &&
        fields_[0].find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    // Either is an access with a bad page.
    return !has_site && !bare_hex && line_ <= 100;
  }

  [[nodiscard]] std::string_view field(std::size_t at) const {
    return at < size_ ? fields_[at] : std::string_view{};
  }

  [[nodiscard]] std::uint64_t number(std::string_view text, const char* what,
                                     std::uint64_t limit) const {
    const bool hex = text.size() > 2 && is(text.substr(0, 2), "0x");
    const char* const end = text.data() + text.size();
    std::uint64_t value = 0;
    const auto read = std::from_chars(text.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10);
    if (read.ec != std::errc{} || read.ptr != end || value >= limit) {
      refuse(std::string("the ") + what + " must be a whole number below " + std::to_string(limit) +
             ", in decimal or after 0x");
    }
    return value;
  }

  [[nodiscard]] Access access() const {
    if (size_ > columns_) refuse("it has too many fields");
    Access result{number(field(page_), "page", page_limit)};
    if (!field(site_).empty()) {
      result.site = static_cast<unsigned>(number(field(site_), "site", site_limit));
    }
    const std::string_view mode = field(mode_);
    result.write = is(mode, "w") || is(mode, "write");
    if (!result.write && !mode.empty() && !is(mode, "r") && !is(mode, "read")) {
      refuse("the access must be r or w");
    }
    return result;
  }

  std::string path_;
  std::array<std::string_view, 16> fields_;
  std::size_t size_ = 0, columns_ = 3, page_ = 0, site_ = 1, mode_ = 2;
  bool has_header_ = false;
  bool usual_order_ = true;
  std::uint64_t line_ = 1, count_ = 0;
};

}  // namespace sgxbench::preload
