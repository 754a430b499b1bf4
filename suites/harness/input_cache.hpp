// Keeps the last case's inputs, since making them often takes longer than the kernel.
#pragma once

#include <memory>
#include <string>

namespace sgxbench {

struct InputCache {
  std::string key;
  std::shared_ptr<const void> inputs;
};

inline InputCache& input_cache() {
  static InputCache cache;
  return cache;
}

inline void forget_inputs() { input_cache() = {}; }

// `key` names the inputs in full, their type included. Call this before any other allocation:
// it frees the old inputs first, so a case's peak memory does not depend on the case before.
template <class Make>
const auto& cached_inputs(const std::string& key, Make make) {
  using Inputs = decltype(make());
  if (input_cache().key != key) {
    forget_inputs();
    input_cache() = {key, std::make_shared<const Inputs>(make())};
  }
  return *static_cast<const Inputs*>(input_cache().inputs.get());
}

}  // namespace sgxbench
