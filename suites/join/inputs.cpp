#include "join/inputs.hpp"

#include <algorithm>
#include <vector>

#include "harness/json.hpp"
#include "harness/random.hpp"
#include "harness/team.hpp"

namespace sgxbench::join {
namespace {

std::uint64_t rows_of_file(const std::string& path) {
  const std::uint64_t bytes = platform::file_bytes(path);
  if (bytes % sizeof(Tuple) != 0) {
    throw Invalid("'" + path + "' is truncated, or not a file of rows: its " +
                  std::to_string(bytes) + " bytes are not whole pairs of 32-bit key and payload");
  }
  if (bytes / sizeof(Tuple) > max_rows) {
    throw Invalid("'" + path + "' has more than the limit of " + std::to_string(max_rows) +
                  " rows");
  }
  return bytes / sizeof(Tuple);
}

Buffer<Tuple> read_rows(const std::string& path, std::uint64_t count) {
  Buffer<Tuple> rows(count);
  platform::read_file(path, std::as_writable_bytes(rows.span()));
  return rows;
}

class Generator {
 public:
  explicit Generator(const InputSpec& spec)
      : spec_(&spec),
        keys_(std::max<std::uint64_t>(spec.build_rows, 1)),
        spread_(32, Random(spec.seed, spread_stream)) {}

  void fill_build(std::span<Tuple> rows) const {
    shuffle_keys(rows, build_stream);
    for (Tuple& row : rows) row.payload = build_payload(row.key);
  }

  // S is made in independent blocks, so that threads can share the work.
  [[nodiscard]] std::uint64_t block_rows() const { return spec_->skew > 0 ? 4096 : keys_; }

  void fill_probe_block(std::span<Tuple> rows, std::uint64_t block, Rows build) const {
    const std::uint64_t stream = first_probe_stream + block;
    Random random(spec_->seed, stream);
    if (spec_->skew > 0 && !build.empty()) {
      const Zipf zipf(build.size(), spec_->skew);
      for (Tuple& row : rows) row.key = build[zipf(random) - 1].key;
    } else {
      shuffle_keys(rows, stream);
    }
    for (Tuple& row : rows) row.payload = static_cast<std::uint32_t>(random.next());
  }

  // Every probe key is in R once, and its payload there follows from the key. So the answer is
  // known without joining anything.
  [[nodiscard]] Answer answer_for(Rows probe) const {
    Answer answer;
    if (spec_->build_rows == 0) return answer;
    for (const Tuple& row : probe) answer.add(row.key, build_payload(row.key), row.payload);
    return answer;
  }

 private:
  static constexpr std::uint64_t spread_stream = 0, build_stream = 1, first_probe_stream = 2;

  static std::uint32_t build_payload(std::uint32_t key) {
    return (key ^ (key >> 15)) * 0x85ebca6bU + 1;
  }

  // Permutes the next power of two, and keeps the numbers that are in range.
  void shuffle_keys(std::span<Tuple> rows, std::uint64_t stream) const {
    const Permutation order(ceil_log2(keys_), Random(~spec_->seed, stream));
    const std::uint64_t keys = keys_;
    std::uint32_t step = 0;
    for (std::size_t filled = 0; filled < rows.size(); ++step) {
      const std::uint32_t index = order(step);
      rows[filled].key = index + 1;
      filled += static_cast<std::size_t>(index < keys);
    }
    if (!spec_->sparse) return;
    for (Tuple& row : rows) row.key = spread_(row.key);
  }

  const InputSpec* spec_;
  std::uint64_t keys_;
  Permutation spread_;
};

Inputs generate(const InputSpec& spec, unsigned threads) {
  Inputs inputs{Buffer<Tuple>(spec.build_rows), Buffer<Tuple>(spec.probe_rows), {}};
  const Generator generator(spec);
  generator.fill_build(inputs.build.span());
  std::vector<Answer> answers(threads);
  run_team(threads, [&](Worker& worker) {
    const std::uint64_t block = generator.block_rows();
    const Range mine = worker.share(spec.probe_rows, block);
    for (std::size_t first = mine.begin; first < mine.end; first += block) {
      const Range rows{first, std::min(mine.end, first + block)};
      generator.fill_probe_block(rows.of(inputs.probe.span()), first / block, inputs.build.span());
    }
    answers[worker.id()] = generator.answer_for(mine.of(inputs.probe.span()));
  });
  for (const Answer& answer : answers) inputs.expected += answer;
  return inputs;
}

}  // namespace

InputSpec InputSpec::from(const Params& params) {
  InputSpec spec;
  spec.skew = params.real("skew", 0, 4);
  spec.sparse = params.choice<bool>("keys", {{"dense", false}, {"sparse", true}});
  spec.seed = params.number("seed");
  spec.build_file = params.text("build_file");
  spec.probe_file = params.text("probe_file");
  if (spec.build_file.empty() != spec.probe_file.empty()) {
    throw Invalid("only '" + spec.build_file + spec.probe_file +
                  "' was given: give both build_file and probe_file, or neither");
  }
  if (!spec.from_files()) {
    spec.build_rows = params.number("build_rows", 0, max_rows);
    spec.probe_rows = params.number("probe_rows", 0, max_rows);
    return spec;
  }
  if (spec.skew != 0 || spec.sparse) {
    throw Invalid("skew and keys describe generated rows, so they cannot go with files");
  }
  spec.build_rows = rows_of_file(spec.build_file);
  spec.probe_rows = rows_of_file(spec.probe_file);
  return spec;
}

std::string InputSpec::name() const {
  return "join " + std::to_string(build_rows) + " " + std::to_string(probe_rows) + " " +
         decimal(skew) + (sparse ? " sparse " : " dense ") + std::to_string(seed) + "\t" +
         build_file + "\t" + probe_file;
}

Inputs make_inputs(const InputSpec& spec, unsigned threads) {
  if (!spec.from_files()) return generate(spec, threads);
  Inputs inputs{
      read_rows(spec.build_file, spec.build_rows), read_rows(spec.probe_file, spec.probe_rows), {}};
  inputs.expected = answer_by_sorting(inputs.build.span(), inputs.probe.span());
  return inputs;
}

}  // namespace sgxbench::join
