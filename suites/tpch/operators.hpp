// The operators of a query. Each allocates its memory, and then runs on the clock with all threads.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "harness/benchmark.hpp"
#include "harness/vector.hpp"
#include "join/algorithms.hpp"
#include "tpch/filters.hpp"
#include "tpch/key_filter.hpp"
#include "tpch/selection.hpp"

namespace sgxbench::tpch {

using join::Answer;
using join::Match;
using join::Tuple;

// The input of a join.
struct Relation {
  explicit Relation(std::size_t room) : tuples(room) {}
  [[nodiscard]] join::Rows rows() const { return tuples.span().first(filled); }

  Buffer<Tuple> tuples;
  std::size_t filled = 0;
};

using Joined = std::unique_ptr<join::Output>;

// A table with no filter is a join's input as it stands, so this is off the clock.
template <class TupleOf>
Relation whole(std::size_t rows, TupleOf tuple_of) {
  Relation out(rows);
  for (; out.filled < rows; ++out.filled)
    out.tuples[out.filled] = tuple_of(static_cast<Key>(out.filled));
  return out;
}

class Operators {
 public:
  Operators(unsigned threads, join::Variant variant)
      : threads_(threads), variant_(variant), counts_(threads) {}

  [[nodiscard]] bool tuned() const { return variant_ == join::Variant::tuned; }

  // Scans into a bitmap with filter(first row), then writes tuple_of(row) for each of its bits.
  template <class Filter, class TupleOf>
  Relation select(std::size_t rows, std::size_t room, Filter filter, TupleOf tuple_of) {
    if (tuned()) return select_tuned(rows, room, filter, tuple_of, nullptr);
    Relation out(room);
    Buffer<Word> bitmap(ceil_div(rows, word_rows));
    selection_ += timed([&](Worker& worker) {
      const Range words = worker.share(bitmap.size());
      std::size_t count = 0;
      for (std::size_t i = words.begin; i < words.end; ++i) {
        const std::size_t left = rows - i * word_rows;
        Word word = filter(i * word_rows);
        if (left < word_rows) word &= pow2(static_cast<unsigned>(left)) - 1;
        bitmap[i] = word;
        count += ones(word);
      }
      Tuple* to = place(worker, count, out);
      for (std::size_t i = words.begin; i < words.end; ++i) {
        const auto first = static_cast<Key>(i * word_rows);
        for (Word word = bitmap[i]; word != 0; word &= word - 1)
          *to++ = tuple_of(first + static_cast<Key>(__builtin_ctzll(word)));
      }
    });
    return out;
  }

  // The tuned selection. Of the rows that pass the filter, it takes those that keep(row) wants.
  template <class Filter, class TupleOf, class Keep>
  Relation select_tuned(std::size_t rows, std::size_t room, Filter filter, TupleOf tuple_of,
                        Keep keep) {
    Relation out(room);
    Buffer<Word> bitmap(Selection::words_for(rows));
    selection_ += timed([&](Worker& worker) {
      Selection mine(worker, bitmap.span());
      mine.scan(rows, filter);
      if constexpr (!std::is_null_pointer_v<Keep>) mine.refine(keep);
      mine.write(place(worker, mine.count(), out), tuple_of);
    });
    return out;
  }

  // As select, for rows that will be joined with `other`. Tuned, it leaves out most of those that
  // would find no partner.
  template <class Filter, class TupleOf>
  Relation select_for(const Relation& other, std::size_t rows, std::size_t room, Filter filter,
                      TupleOf tuple_of) {
    if (!tuned()) return select(rows, room, filter, tuple_of);
    KeyFilter keys(other.filled);
    selection_ += timed([&](Worker& worker) { keys.add(worker.share(other.rows())); });
    return select_tuned(rows, room, filter, tuple_of, [tuple_of, may_have = keys.test()](Key row) {
      return may_have(tuple_of(row).key);
    });
  }

  // RHO, with its output materialised.
  Joined join(const Relation& build, const Relation& probe, std::size_t room);

  // A query's last join only counts, as the authors' does.
  Answer count(const Relation& build, const Relation& probe);

  // Turns a join's output into the next one's input.
  template <class TupleOf>
  Relation copy(const Joined& joined, std::size_t room, TupleOf tuple_of) {
    Relation out(room);
    copy_ += timed([&](Worker& worker) {
      std::size_t count = 0;
      joined->each_chunk(worker.id(), [&](std::span<const Match> rows) { count += rows.size(); });
      Tuple* to = place(worker, count, out);
      joined->each_chunk(worker.id(), [&](std::span<const Match> rows) {
        for (const Match& row : rows) *to++ = tuple_of(row);
      });
    });
    return out;
  }

  // Sums up the rows of a join's output that meet a condition, as a selection on the clock.
  template <class Condition>
  Answer those_of(const Joined& joined, Condition condition) {
    std::vector<Answer> parts(threads_);
    selection_ += timed([&](Worker& worker) {
      Answer part;
      joined->each_chunk(worker.id(), [&](std::span<const Match> rows) {
        for (const Match& row : rows) {
          if (condition(row)) part.add(row.key, row.build_payload, row.probe_payload);
        }
      });
      parts[worker.id()] = part;
    });
    Answer answer;
    for (const Answer& part : parts) answer += part;
    return answer;
  }

  // The times so far, as metrics.
  [[nodiscard]] Result result(std::uint64_t base_rows) const;

 private:
  double timed(const std::function<void(Worker&)>& body) { return take(run_team(threads_, body)); }
  // Gives an operator's seconds, and adds its hardware counts to the query's.
  double take(const Timing& timing) {
    counted_ += timing.counts;
    return timing.seconds;
  }
  // Every worker calls it, and learns where its `count` tuples go.
  Tuple* place(Worker& worker, std::size_t count, Relation& out);

  unsigned threads_;
  join::Variant variant_;
  std::vector<std::size_t> counts_;
  double selection_ = 0;
  double join_ = 0;
  double copy_ = 0;
  Counts counted_;
};

}  // namespace sgxbench::tpch
