#include "tpch/tables.hpp"

#include "harness/refusal.hpp"

namespace sgxbench::tpch {

Table::Table(const std::string& folder, const char* key_column, std::uint64_t most_rows)
    : folder_(folder), rows_(platform::file_bytes(folder + "/" + key_column) / sizeof(Key)) {
  require(rows_ > 0 && rows_ <= most_rows);
}

void Table::read(const char* name, std::span<std::byte> into) const {
  const std::string path = folder_ + "/" + name;
  require(platform::file_bytes(path) == into.size());
  platform::read_file(path, into);
}

void Table::refuse() const {
  throw Invalid("'" + folder_ +
                "' does not hold this scale's TPC-H data: delete it, and run again");
}

}  // namespace sgxbench::tpch
