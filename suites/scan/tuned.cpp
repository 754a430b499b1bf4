#include "scan/tuned.hpp"

#include <algorithm>

#include "scan/decoders.hpp"
#include "scan/id_writer.hpp"
#include "scan/match.hpp"
#include "scan/streams.hpp"

namespace sgxbench::scan {
namespace {

using std::size_t;
using std::uint16_t;
using std::uint64_t;
using std::uint8_t;

constexpr size_t line_words = cache_line_bytes / sizeof(uint64_t);

// Row ids come from three stages, which take turns every few words so that reading, computing
// and writing overlap: match the next chunk, decode a block of this one, write the block before.
constexpr size_t chunk_streams = 8;
constexpr size_t stream_words = 256;
constexpr size_t chunk_words = chunk_streams * stream_words;
constexpr size_t chunk_values = chunk_words * word_values;
constexpr size_t step_words = 2 * group_words;
constexpr size_t ahead_words = 8;
static_assert(step_words % chunk_streams == 0);

// Reads the chunk's streams in turn, and prefetches on into the chunk that follows.
template <class T>
struct ChunkMatcher {
  const T* values;
  uint64_t* bitmap;
  T low;
  T width;

  // Gives match(turn), for the words of the step that starts `done` words into the chunk.
  [[nodiscard]] auto step(size_t done) const {
    constexpr size_t word_bytes = word_values * sizeof(T);
    const size_t along = done / chunk_streams;
    const size_t skip = along + ahead_words < stream_words ? 0 : chunk_words - stream_words;
    // With these in registers, each address in the step is one of them and a constant.
    const T* const from = in_register(values + along * word_values);
    uint64_t* const to = in_register(bitmap + along);
    const size_t ahead = in_register((skip + ahead_words) * word_bytes);
    return [=, *this](size_t turn) __attribute__((always_inline)) {
      const size_t at = turn % chunk_streams * stream_words + turn / chunk_streams;
      prefetch_bytes<word_bytes>(from, ahead + at * word_bytes);
      to[at] = match_word(from + at * word_values, low, width);
    };
  }
};

// Decodes the block at word `first` of the chunk's bitmap, and returns the number of its offsets.
// It is a function of its own, with copies of what it changes, so that its loop has the registers.
template <class Decoder, class T>
[[gnu::noinline, gnu::flatten]] size_t run_block(ChunkMatcher<T> next, const uint64_t* bitmap,
                                                 size_t first, Offset* offsets, IdLines lines) {
  Decoder decoder;
  Offset* end = offsets;
  // The same number of lines at each turn is a loop that can be predicted.
  constexpr size_t turns = block_words / Decoder::turn_words;
  const size_t pace = (lines.left() + turns * 3 / 4) / turns;
  for (size_t step = first; step < first + block_words; step += step_words) {
    const uint64_t* const words = in_register(bitmap + step);
    const auto match = next.step(step);
    unroll<step_words / group_words>([&](size_t group) __attribute__((always_inline)) {
      end = decoder.decode(words + group * group_words, end,
                           [&](size_t i) __attribute__((always_inline)) {
                             match(group * group_words + i);
                             if ((group * group_words + i + 1) % Decoder::turn_words == 0)
                               lines.write(pace);
                           });
    });
  }
  lines.write(lines.left());
  return static_cast<size_t>(end - offsets);
}

}  // namespace

template <class T>
[[gnu::flatten]] uint64_t stream_bitmap(RangeScan<T> range, std::span<const T> values,
                                        uint64_t* bitmap) {
  constexpr size_t word_bytes = word_values * sizeof(T);
  const auto width = static_cast<T>(range.high - range.low);
  const size_t length = stream_length<fastest_streams, word_bytes>(values.size() / word_values) /
                        line_words * line_words;
  // A line is filled before it is read. With g++ 11, clearing these would be a call to memset.
  alignas(cache_line_bytes) uint64_t lines[fastest_streams][line_words];
  uint64_t matches = 0;
  for (size_t i = 0; i < length; ++i) {
    unroll<fastest_streams>([&](size_t stream) {
      const T* const from = values.data() + (stream * length + i) * word_values;
      prefetch_bytes<word_bytes>(from, ahead_bytes);
      const uint64_t word = match_word(from, range.low, width);
      lines[stream][i % line_words] = word;
      matches += ones(word);
    });
    if ((i + 1) % line_words != 0) continue;
    unroll<fastest_streams>([&](size_t stream) {
      stream_bytes<cache_line_bytes>(bitmap + stream * length + i + 1 - line_words, &lines[stream]);
    });
  }
  finish_streaming();
  const size_t done = fastest_streams * length;
  return matches + range.to_bitmap(values.subspan(done * word_values), bitmap + done);
}

template <class T>
[[gnu::flatten]] uint64_t stream_row_ids(RangeScan<T> range, std::span<const T> values,
                                         uint64_t first_id, uint64_t* ids, bool compress) {
  const size_t chunks = values.size() / chunk_values;
  if (chunks == 0) return range.to_row_ids(values, first_id, ids);
  // The stages alternate between the halves. Clearing these would be a call to memset.
  alignas(cache_line_bytes) uint64_t bitmaps[2][chunk_words];
  alignas(cache_line_bytes) BlockOffsets offsets[2];
  IdWriter writer(ids);
  IdLines lines;
  // The last block's matches are the guess at the next one's.
  size_t found =
      range.to_bitmap(values.first(chunk_values), bitmaps[0]) / (chunk_words / block_words);
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    // The last chunk has no next, and matches itself again.
    const ChunkMatcher<T> next{values.data() + std::min(chunk + 1, chunks - 1) * chunk_values,
                               bitmaps[(chunk + 1) % 2], range.low,
                               static_cast<T>(range.high - range.low)};
    const uint64_t* const bitmap = bitmaps[chunk % 2];
    for (size_t first = 0; first < chunk_words; first += block_words) {
      static_assert(chunk_words / block_words % 2 == 0);
      Offset* const to = offsets[first / block_words % 2];
      found = with_decoder(found, compress, [&]<class Decoder>(Decoder) {
        return run_block<Decoder>(next, bitmap, first, to, lines);
      });
      lines = writer.take(to, found, first_id + chunk * chunk_values + first * word_values);
    }
  }
  lines.write(lines.left());
  uint64_t* const end = writer.finish();
  const size_t done = chunks * chunk_values;
  return static_cast<uint64_t>(end - ids) +
         range.to_row_ids(values.subspan(done), first_id + done, end);
}

template uint64_t stream_bitmap(RangeScan<uint8_t>, std::span<const uint8_t>, uint64_t*);
template uint64_t stream_bitmap(RangeScan<uint16_t>, std::span<const uint16_t>, uint64_t*);
template uint64_t stream_row_ids(RangeScan<uint8_t>, std::span<const uint8_t>, uint64_t, uint64_t*,
                                 bool);
template uint64_t stream_row_ids(RangeScan<uint16_t>, std::span<const uint16_t>, uint64_t,
                                 uint64_t*, bool);

}  // namespace sgxbench::scan
