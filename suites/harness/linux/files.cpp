#include "harness/linux/files.hpp"

#include <filesystem>
#include <fstream>

#include "harness/refusal.hpp"

namespace sgxbench::os {

std::uint64_t file_bytes(const std::string& path) {
  std::error_code error;
  const std::uint64_t bytes = std::filesystem::file_size(path, error);
  if (error) throw Invalid("cannot read '" + path + "': " + error.message());
  if (!std::ifstream(path)) throw Invalid("cannot open '" + path + "': check its permissions");
  return bytes;
}

void read_file(const std::string& path, std::uint64_t offset, std::span<std::byte> into) {
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(into.data()), static_cast<std::streamsize>(into.size()));
  if (!file) throw Invalid("'" + path + "' changed or vanished while it was being read");
}

}  // namespace sgxbench::os
