// Makes a benchmark of a query, which is a class with these members:
//
//   name                    of the benchmark
//   bounds(scale)           the most that it can take, known without the data
//   Query(folder, scale)    loads its columns
//   base_rows()             of all the tables that it reads
//   run(operators, bounds)  the timed plan
//   row_by_row()            the same answer, by code that shares nothing with the operators
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "harness/input_cache.hpp"
#include "join/join_case.hpp"
#include "tpch/operators.hpp"

namespace sgxbench::tpch {

// TPC-H fixes the distribution of every column, so a count of rows lies close to its mean.
std::uint64_t at_most(double mean_rows);

struct JoinRows {
  std::uint64_t build;
  std::uint64_t probe;
  std::uint64_t matches;
};

// A query that met more rows than these would fail, and take no more memory.
struct Bounds {
  std::uint64_t column_bytes;
  std::vector<JoinRows> joins;
};

double scale_of(const Params& params);
std::string inputs_name(const char* query, const Params& params);
Needs query_needs(const char* query, const Params& params, const Bounds& bounds);

// For row_by_row: finds the order of each line, since both tables are in the order of its key.
class OrderFinder {
 public:
  OrderFinder(const Table& orders, const Column<Key>& keys) : orders_(&orders), keys_(&keys) {}

  Key row_of(Key key) {
    while (row_ + 1 < orders_->rows() && (*keys_)[row_] < key) ++row_;
    orders_->require((*keys_)[row_] == key);
    return row_;
  }

 private:
  const Table* orders_;
  const Column<Key>* keys_;
  Key row_ = 0;
};

// For row_by_row: customers and parts are numbered from 1.
inline Key numbered_row(const Table& table, const Column<Key>& keys, Key key) {
  table.require(key >= 1 && key <= table.rows() && keys[key - 1] == key);
  return key - 1;
}

template <class Query>
Result run_query(const Params& params) {
  const double scale = scale_of(params);
  const auto& [query, expected] = cached_inputs(inputs_name(Query::name, params), [&] {
    Query loaded(params.text("data_folder"), scale);
    const Answer answer = loaded.row_by_row();
    return std::pair(std::move(loaded), answer);
  });
  Operators operators(params.threads(), join::variant_of(params));
  const Answer found = query.run(operators, Query::bounds(scale).joins);
  check_answer("the count", found.matches, expected.matches);
  check_answer("the checksum of their payloads", found.payload_product, expected.payload_product);
  Result result = operators.result(query.base_rows());
  result.answer = found.matches;
  return result;
}

template <class Query>
Benchmark query_benchmark() noexcept {
  return {[](const Params& params) {
            return query_needs(Query::name, params, Query::bounds(scale_of(params)));
          },
          run_query<Query>};
}

}  // namespace sgxbench::tpch
