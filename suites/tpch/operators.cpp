#include "tpch/operators.hpp"

namespace sgxbench::tpch {

Joined Operators::join(const Relation& build, const Relation& probe, std::size_t room) {
  auto output = std::make_unique<join::Output>(join::OutputKind::preallocated, threads_, room);
  join_ += take(join::rho({build.rows(), probe.rows(), threads_, output.get()}, {variant_}));
  return output;
}

Answer Operators::count(const Relation& build, const Relation& probe) {
  join::Output output(join::OutputKind::count, threads_, 0);
  join_ += take(join::rho({build.rows(), probe.rows(), threads_, &output}, {variant_}));
  return output.counted();
}

Result Operators::result(std::uint64_t base_rows) const {
  Timing timing{selection_ + join_ + copy_, {{"selection", selection_}, {"join", join_}}};
  if (copy_ > 0) timing.phase_seconds.emplace_back("copy", copy_);
  timing.counts = counted_;
  return timed_result(timing, base_rows);
}

Tuple* Operators::place(Worker& worker, std::size_t count, Relation& out) {
  counts_[worker.id()] = count;
  worker.sync();
  std::size_t before = 0;
  for (unsigned id = 0; id < worker.id(); ++id) before += counts_[id];
  if (before + count > out.tuples.size())
    throw WrongAnswer("an operator gives more rows than TPC-H's distributions allow");
  if (worker.id() + 1 == threads_) out.filled = before + count;
  return out.tuples.data() + before;
}

}  // namespace sgxbench::tpch
