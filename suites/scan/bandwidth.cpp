#include "scan/bandwidth.hpp"

#include "harness/vector.hpp"

namespace sgxbench::scan {
namespace {

constexpr std::size_t step_bytes = 4 * cache_line_bytes;

}  // namespace

std::uint64_t sum_words(std::span<const std::uint8_t> bytes) {
  using Words = std::uint64_t __attribute__((vector_size(sizeof(Vector))));
  Words sums[4] = {};
  std::size_t at = 0;
  for (; at + step_bytes <= bytes.size(); at += step_bytes) {
    prefetch_bytes<step_bytes>(&bytes[at], read_ahead_bytes);
    unroll<step_bytes / sizeof(Vector)>([&](std::size_t i) {
      sums[i % 4] += reinterpret_cast<Words>(load_vector(&bytes[at + i * sizeof(Vector)]));
    });
  }
  const Words lanes = sums[0] + sums[1] + sums[2] + sums[3];
  std::uint64_t sum = 0;
  for (std::size_t lane = 0; lane < sizeof(Vector) / 8; ++lane) sum += lanes[lane];
  for (; at < bytes.size(); ++at) sum += std::uint64_t{bytes[at]} << (at % 8 * 8);
  return sum;
}

void copy_streaming(std::span<const std::uint8_t> bytes, std::uint8_t* to) {
  std::size_t at = 0;
  for (; at + step_bytes <= bytes.size(); at += step_bytes) {
    prefetch_bytes<step_bytes>(&bytes[at], read_ahead_bytes);
    stream_bytes<step_bytes>(to + at, &bytes[at]);
  }
  finish_streaming();
  for (; at < bytes.size(); ++at) to[at] = bytes[at];
}

}  // namespace sgxbench::scan
