// The user's input files. Both functions throw Invalid with the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace sgxbench::os {

std::uint64_t file_bytes(const std::string& path);
void read_file(const std::string& path, std::uint64_t offset, std::span<std::byte> into);

}  // namespace sgxbench::os
