#include "scan/bandwidth.hpp"

#include "scan/streams.hpp"

namespace sgxbench::scan {

[[gnu::flatten]] std::uint64_t sum_words(std::span<const std::uint8_t> bytes) {
  using Words = std::uint64_t __attribute__((vector_size(sizeof(Vector))));
  const std::size_t lines = bytes.size() / cache_line_bytes;
  Words sums{};
  each_unit<fastest_streams, cache_line_bytes>(bytes.data(), lines, [&](std::size_t line) {
    Words sum{};
    unroll<cache_line_bytes / sizeof(Vector)>([&](std::size_t i) {
      sum += reinterpret_cast<Words>(
          load_vector(&bytes[line * cache_line_bytes + i * sizeof(Vector)]));
    });
    sums += sum;
  });
  const Words lanes = sums;
  std::uint64_t sum = 0;
  for (std::size_t lane = 0; lane < sizeof(Vector) / 8; ++lane) sum += lanes[lane];
  for (std::size_t at = lines * cache_line_bytes; at < bytes.size(); ++at) {
    sum += std::uint64_t{bytes[at]} << (at % 8 * 8);
  }
  return sum;
}

[[gnu::flatten]] void copy_streaming(std::span<const std::uint8_t> bytes, std::uint8_t* to) {
  const std::size_t lines = bytes.size() / cache_line_bytes;
  each_unit<fastest_streams, cache_line_bytes>(bytes.data(), lines, [&](std::size_t line) {
    stream_bytes<cache_line_bytes>(to + line * cache_line_bytes, &bytes[line * cache_line_bytes]);
  });
  finish_streaming();
  for (std::size_t at = lines * cache_line_bytes; at < bytes.size(); ++at) to[at] = bytes[at];
}

[[gnu::flatten]] void fill_streaming(std::span<std::uint8_t> to, std::uint8_t value) {
  using Bytes = std::uint8_t __attribute__((vector_size(sizeof(Vector))));
  const auto filled = reinterpret_cast<Vector>(Bytes{} + value);
  const std::size_t whole = to.size() / cache_line_bytes * cache_line_bytes;
  for (std::size_t at = 0; at < whole; at += cache_line_bytes) {
    unroll<cache_line_bytes / sizeof(Vector)>(
        [&](std::size_t i) { stream_vector(&to[at + i * sizeof(Vector)], filled); });
  }
  finish_streaming();
  for (std::size_t at = whole; at < to.size(); ++at) to[at] = value;
}

}  // namespace sgxbench::scan
