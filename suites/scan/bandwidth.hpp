// Reading, copying and writing with the least possible work, by the same means as the scan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sgxbench::scan {

// The sum of the bytes as 64-bit words, with the last one padded with zeros.
std::uint64_t sum_words(std::span<const std::uint8_t> bytes);

// `to` is aligned to a cache line.
void copy_streaming(std::span<const std::uint8_t> bytes, std::uint8_t* to);
void fill_streaming(std::span<std::uint8_t> to, std::uint8_t value);

}  // namespace sgxbench::scan
