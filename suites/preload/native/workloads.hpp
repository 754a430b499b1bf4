// The pages that each workload touches, made as they are needed.
#pragma once

#include "harness/random.hpp"
#include "preload/native/policy.hpp"

namespace sgxbench::preload {

enum class Kind : std::uint8_t { sequential, scan, join, btree, records };

struct Workload {
  Kind kind;
  Page pages;
  std::uint64_t steps;
  std::uint64_t seed;

  // Gives the number of accesses.
  template <class Sink>
  std::uint64_t play(Sink& sink) const {
    Random random(seed);
    std::uint64_t count = 0;
    const auto touch = [&](unsigned site, Page page, bool write) {
      sink(Access{page, site, write});
      ++count;
    };
    const Page half = pages / 2;
    const Page inner = pages / 256 + 1;
    std::uint64_t matches = 0;
    for (std::uint64_t step = 0; step < steps; ++step) {
      const std::uint64_t key = random.next();
      switch (kind) {
        case Kind::sequential:
          touch(0, step % pages, true);
          break;
        case Kind::scan:  // Eight blocks a page, of which one in four goes to the output.
          touch(0, step / 8 % half, false);
          if (key % 4 == 0) touch(1, half + matches++ / 8 % half, true);
          break;
        case Kind::join: {  // 512 rows a page. The first fifth builds, and the rest probes.
          const bool builds = step < steps / 5;
          touch(builds ? 0 : 2, step / 512 % half, false);
          touch(builds ? 1 : 3, half + key % half, builds);
          break;
        }
        case Kind::btree: {  // The root, an inner node and a leaf. One in ten is an update.
          const Page leaf = key % (pages - inner - 1);
          touch(0, 0, false);
          touch(1, 1 + leaf / 256, false);
          touch(2, 1 + inner + leaf, step % 10 == 0);
          break;
        }
        case Kind::records:  // Each straddles two pages, and so looks like a stream.
          touch(0, key % (pages - 1), false);
          touch(1, key % (pages - 1) + 1, false);
          break;
      }
    }
    return count;
  }
};

}  // namespace sgxbench::preload
