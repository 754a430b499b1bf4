// A C stream whose failures are thrown with their cause.
#pragma once

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>

#include "harness/refusal.hpp"

namespace sgxbench::io {

class File {
 public:
  File(const std::string& path, const char* mode) : stream_(std::fopen(path.c_str(), mode)) {
    must(stream_ != nullptr);
  }
  void write(const void* data, std::size_t bytes) {
    must(std::fwrite(data, 1, bytes, stream_.get()) == bytes);
  }
  void flush() { must(std::fflush(stream_.get()) == 0); }
  bool read(void* into, std::size_t bytes) {
    return std::fread(into, 1, bytes, stream_.get()) == bytes;
  }

 private:
  static void must(bool done) {
    if (done) return;
    throw Failed("cannot write to the temporary folder: " + std::generic_category().message(errno) +
                 ". Name another with --temporary-folder");
  }
  struct Close {
    void operator()(std::FILE* stream) const { (void)std::fclose(stream); }
  };
  std::unique_ptr<std::FILE, Close> stream_;
};

}  // namespace sgxbench::io
