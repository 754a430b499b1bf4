// io/write in an ordinary process: fwrite and fflush.
#include "io/host/file.hpp"
#include "io/records.hpp"

namespace sgxbench::io {
namespace {

Needs needs(const Params& params) {
  const std::uint64_t bytes = Records::bytes_of(params);
  const std::uint64_t count = Records::count_of(params);
  const double slowdown = method_of(params) == Method::fwrite ? 1 : 20;
  Needs needs;
  needs.memory_bytes = (count + 3) * (bytes + 1024);
  needs.seconds = slowdown * static_cast<double>(count * (bytes + 4096)) * 1e-9;
  return needs;
}

Result run(const Params& params) {
  if (method_of(params) != Method::fwrite) {
    throw Skipped("only an enclave has " + params.text("method"));
  }
  Records records(params);
  File file(records.path, "wb");
  records.write_all([&](const Bytes& record) {
    file.write(record.data(), record.size());
    file.flush();
  });
  File written(records.path, "rb");
  return records.checked([&](Bytes& into) { return written.read(into.data(), into.size()); });
}

const Registration write("io/write", {needs, run});

}  // namespace
}  // namespace sgxbench::io
