// Seeded randomness that is the same in every setting, which <random>'s distributions are not.
#pragma once

#include <cmath>
#include <cstdint>

#include "harness/bits.hpp"

namespace sgxbench {

// SplitMix64's output for step `x`: a bijection whose every bit depends on every bit of `x`.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

class Random {
 public:
  explicit constexpr Random(std::uint64_t seed, std::uint64_t stream = 0)
      : step_(mix(mix(seed) + stream)) {}
  constexpr std::uint64_t next() { return mix(step_++); }
  constexpr double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t step_;
};

// A random bijection on the numbers of up to 32 bits. Unlike a shuffle it touches no memory.
class Permutation {
 public:
  constexpr Permutation(unsigned bits, Random random)
      : mask_(low_mask(bits)), shift_(bits / 2 + 1) {
    for (auto& key : keys_) key = random.next();
  }

  constexpr std::uint32_t operator()(std::uint32_t x) const {
    for (const std::uint64_t key : keys_) {
      x = (x * (static_cast<std::uint32_t>(key) | 1) + static_cast<std::uint32_t>(key >> 32)) &
          mask_;
      x ^= x >> shift_;
    }
    return x;
  }

 private:
  std::uint32_t mask_;
  unsigned shift_;
  std::uint64_t keys_[3]{};
};

// Ranks 1..n, with P(k) proportional to k^-exponent, in constant memory: rejection-inversion
// (Hörmann and Derflinger, 1996).
class Zipf {
 public:
  Zipf(std::uint64_t n, double exponent)
      : n_(static_cast<double>(n)),
        exponent_(exponent),
        first_(area(1.5) - 1),
        last_(area(n_ + 0.5)),
        squeeze_(2 - inverse_area(area(2.5) - density(2))) {}

  std::uint64_t operator()(Random& random) const {
    for (;;) {
      const double u = last_ + random.fraction() * (first_ - last_);
      const double x = inverse_area(u);
      const double k = std::fmin(std::fmax(std::floor(x + 0.5), 1), n_);
      if (k - x <= squeeze_ || u >= area(k + 0.5) - density(k)) {
        return static_cast<std::uint64_t>(k);
      }
    }
  }

 private:
  [[nodiscard]] double density(double x) const { return std::pow(x, -exponent_); }
  [[nodiscard]] double area(double x) const {
    const double power = 1 - exponent_;
    return power == 0 ? std::log(x) : std::expm1(power * std::log(x)) / power;
  }
  [[nodiscard]] double inverse_area(double y) const {
    const double power = 1 - exponent_;
    return std::exp(power == 0 ? y : std::log1p(std::fmax(power * y, -1)) / power);
  }

  double n_, exponent_, first_, last_, squeeze_;
};

}  // namespace sgxbench
