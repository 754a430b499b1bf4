// What io/write writes, however it is written, and the result of doing so.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "harness/benchmark.hpp"
#include "harness/random.hpp"

namespace sgxbench::io {

enum class Method : std::uint8_t { fwrite, sgx_fwrite, sgx_seal_data };

inline Method method_of(const Params& params) {
  return params.choice<Method>("method", {{"fwrite", Method::fwrite},
                                          {"sgx_fwrite", Method::sgx_fwrite},
                                          {"sgx_seal_data", Method::sgx_seal_data}});
}

using Bytes = std::vector<std::uint8_t>;

class Records {
 public:
  static std::uint64_t bytes_of(const Params& params) {
    return params.number("bytes", 2, pow2(28));
  }
  static std::uint64_t count_of(const Params& params) {
    return std::clamp<std::uint64_t>(params.number("volume", 1, pow2(32)) / bytes_of(params), 2,
                                     2000);
  }

  explicit Records(const Params& params)
      : path(params.text("folder") + "/records"),
        count(count_of(params)),
        bytes_(bytes_of(params)) {
    Random random(1);
    for (std::uint8_t& byte : bytes_) byte = static_cast<std::uint8_t>(random.next());
  }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

  // Times `write(record)` for each record in turn.
  template <class Write>
  void write_all(Write write) {
    timing_ = run_team(1, [&](Worker&) {
      for (std::uint64_t number = 0; number < count; ++number) write(record(number));
    });
  }

  // `read(into)` fills its argument with the file's next record, or gives false.
  template <class Read>
  Result checked(Read read) {
    Bytes found(size());
    std::uint64_t right = 0;
    while (read(found) && found == record(right)) ++right;
    check_answer("the number of records read back as written", right, count);
    const auto bytes = static_cast<double>(count * size());
    return {count * size(),
            {{"cycles_a_byte", timing_.seconds * platform::ticks_per_second() / bytes},
             {"throughput", bytes / timing_.seconds}},
            {},
            timing_.counts};
  }

  const std::string path;
  const std::uint64_t count;

 private:
  // Records differ in their first and last bytes, which hold their number.
  const Bytes& record(std::uint64_t number) {
    bytes_.front() = static_cast<std::uint8_t>(number);
    bytes_.back() = static_cast<std::uint8_t>(number >> 8);
    return bytes_;
  }

  Bytes bytes_;
  Timing timing_;
};

}  // namespace sgxbench::io
