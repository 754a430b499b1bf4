// Lets a kernel fix its own order of loads and stores, which is what the variants differ in.
#pragma once

#include <cstddef>
#include <utility>

namespace sgxbench {

template <class Step, std::size_t... I>
[[gnu::always_inline]] inline void unroll_each(Step& step, std::index_sequence<I...> /*unused*/) {
  (step(I), ...);
}

// Calls step(0) to step(N - 1), with no loop left for the compiler to keep.
template <std::size_t N, class Step>
[[gnu::always_inline]] inline void unroll(Step step) {
  unroll_each(step, std::make_index_sequence<N>{});
}

// Makes `value` exist in a general register here. Otherwise the compiler may move its
// computation between the stores, or into a vector, and so measure another code shape.
template <class T>
[[gnu::always_inline]] inline T in_register(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

}  // namespace sgxbench
