// Chooses among the decoders, which are described in offsets.hpp.
#pragma once

#include <span>

#include "scan/compress.hpp"
#include "scan/offsets.hpp"

namespace sgxbench::scan {

// A bitmap is decoded in blocks, whose offsets stay in the first cache.
inline constexpr std::size_t block_words = 128;
using BlockOffsets = Offset[block_words * word_values + offset_slack];

inline bool is_dense(std::size_t matches) { return matches >= 8 * block_words; }

// Returns use(the fastest decoder for a block with about so many matches).
template <class Use>
auto with_decoder(std::size_t matches, [[maybe_unused]] bool compress, Use use) {
#ifdef __AVX512F__
  if (compress)
    return is_dense(matches) ? use(CompressDecoder<word_values>()) : use(CompressDecoder<16>());
#endif
  if (is_dense(matches)) return use(DenseDecoder());
  return matches < 2 * block_words ? use(SparseDecoder<4>()) : use(SparseDecoder<8>());
}

// The offsets of a block's set bits, of which there are about `matches`. They are put in `room`.
std::span<const Offset> decode_block(const std::uint64_t* words, std::size_t matches,
                                     BlockOffsets& room);

}  // namespace sgxbench::scan
