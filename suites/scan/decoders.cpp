#include "scan/decoders.hpp"

#include "harness/platform.hpp"
#include "scan/tuned.hpp"

namespace sgxbench::scan {

bool can_compress() { return sizeof(Vector) == sizeof(__m512i) && platform::has_vbmi2(); }

[[gnu::flatten]] std::span<const Offset> decode_block(const std::uint64_t* words,
                                                      std::size_t matches, BlockOffsets& room) {
  return with_decoder(matches, can_compress(), [&](auto decoder) {
    Offset* end = room;
    for (std::size_t at = 0; at < block_words; at += group_words)
      end = decoder.decode(words + at, end, [](std::size_t) {});
    return std::span<const Offset>(room, end);
  });
}

}  // namespace sgxbench::scan
