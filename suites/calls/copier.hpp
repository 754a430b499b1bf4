// The paper's microbenchmark: each thread copies its own part of a buffer, again and again.
#pragma once

#include <functional>

#include "harness/buffer.hpp"

namespace sgxbench::calls {

class Copier {
 public:
  Copier(std::uint64_t bytes, unsigned threads, std::uint64_t copies, unsigned calls_a_copy);

  // Gives the sum of what `system_call` returned.
  std::uint64_t run(unsigned thread, const std::function<std::uint64_t()>& system_call);
  // Gives a digest of the target.
  [[nodiscard]] std::uint64_t check() const;

 private:
  Buffer<std::uint64_t> source_;
  Buffer<std::uint64_t> target_;
  Buffer<std::uint64_t> stamps_seen_;
  std::uint64_t copies_;
  unsigned calls_a_copy_;
};

}  // namespace sgxbench::calls
