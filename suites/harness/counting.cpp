#include "harness/counting.hpp"

#include <utility>
#include <vector>

namespace sgxbench {
namespace {

bool asked = false;

// Events by the reason for which they are missing, in the order of their names.
class Gaps {
 public:
  void add(const std::string& name, const std::string& reason) {
    ++count_;
    for (auto& [known, names] : names_by_reason_) {
      if (known != reason) continue;
      names += ", " + name;
      return;
    }
    names_by_reason_.emplace_back(reason, name);
  }

  [[nodiscard]] std::string proof() const {
    if (count_ == 0) return "counted";
    if (count_ == counter_names.size() && names_by_reason_.size() == 1) {
      return "skipped: " + names_by_reason_[0].first;
    }
    std::string text;
    for (const auto& [reason, names] : names_by_reason_) {
      text.append(text.empty() ? "skipped: " : "; ").append(names) += " (" + reason + ")";
    }
    return text;
  }

 private:
  std::vector<std::pair<std::string, std::string>> names_by_reason_;
  std::size_t count_ = 0;
};

void report_counts(Result& result) {
  Gaps gaps;
  for (const std::string name : counter_names) {
    const auto count = result.counts.find(name);
    if (count == result.counts.end()) {
      gaps.add(name, "this benchmark's timed part is not counted");
    } else if (!count->second.gap.empty()) {
      gaps.add(name, count->second.gap);
    } else {
      result.metrics.emplace_back(name, static_cast<double>(count->second.value));
    }
  }
  result.proofs["counters"] = gaps.proof();
}

}  // namespace

bool asks_for_counters(const Params& params) {
  return params.has("counters") && params.choice<bool>("counters", {{"yes", true}, {"no", false}});
}

Result run_counting(const Params& params, const std::function<Result()>& run) {
  struct Forget {
    ~Forget() { asked = false; }
  } const forget;
  asked = asks_for_counters(params);
  Result result = run();
  if (asked) report_counts(result);
  return result;
}

bool counting() { return asked; }

ThreadCounters::ThreadCounters() : open_(asked) {
  if (open_) platform::open_counters();
}

ThreadCounters::~ThreadCounters() {
  if (open_) platform::close_counters();
}

void ThreadCounters::start() const {
  if (open_) platform::start_counters();
}

Counts ThreadCounters::stop() const { return open_ ? platform::stop_counters() : Counts{}; }

}  // namespace sgxbench
