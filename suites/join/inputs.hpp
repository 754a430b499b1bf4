// A join's two relations: generated as in the paper, or read from the user's files.
#pragma once

#include <cstdint>
#include <string>

#include "harness/buffer.hpp"
#include "harness/request.hpp"
#include "join/answer.hpp"
#include "join/tuple.hpp"

namespace sgxbench::join {

struct InputSpec {
  std::uint64_t build_rows = 0;
  std::uint64_t probe_rows = 0;
  double skew = 0;
  bool sparse = false;
  std::uint64_t seed = 0;
  std::string build_file;
  std::string probe_file;

  // With files, their sizes give the rows.
  static InputSpec from(const Params& params);

  [[nodiscard]] bool from_files() const { return !build_file.empty(); }
  [[nodiscard]] std::uint64_t rows() const { return build_rows + probe_rows; }
  [[nodiscard]] std::string name() const;
};

struct Inputs {
  Buffer<Tuple> build;
  Buffer<Tuple> probe;
  Answer expected;
};

// R holds each of its keys once, shuffled. S is separately shuffled copies of those keys, one
// after another, or draws from them under Zipf's law. The number of threads changes no row.
Inputs make_inputs(const InputSpec& spec, unsigned threads);

}  // namespace sgxbench::join
