#pragma once

#include "runtime/accelerator/program.h"

namespace npu::accelerator {

/// Vector clocks: for each instruction, how many of each engine's are sure to be done when it is.
/// That follows from its waits, their waits, and each engine's order.
class VectorClocks {
 public:
  /// The instructions that are sure to be done when the engine's next one starts. Those that it
  /// waits for must have been added.
  [[nodiscard]] Counts before(Engine engine, Counts waits) const {
    waits[static_cast<int>(engine)] = static_cast<int>(after_[static_cast<int>(engine)].size());
    Counts done{};
    for (int i = 0; i < kEngines; ++i) {
      if (waits[i] > 0) raise_counts(done, after_[i][waits[i] - 1]);
    }
    return done;
  }

  void add(Engine engine, const Counts& waits) {
    Counts done = before(engine, waits);
    ++done[static_cast<int>(engine)];
    after_[static_cast<int>(engine)].push_back(done);
  }

 private:
  std::array<std::vector<Counts>, kEngines> after_;
};

}  // namespace npu::accelerator
