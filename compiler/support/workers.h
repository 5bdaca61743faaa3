#pragma once

#include <functional>
#include <string_view>

#include "compiler/support/reporter.h"

namespace npu {

/// The threads that a stage may use, and where it reports.
struct Workers {
  int jobs;
  Reporter& reporter;

  /// Calls `work(index, worker)` for each index below `count`, with `worker` below `jobs`. If some
  /// throw, the one with the lowest index is thrown from here. A stage's name shows its progress.
  void for_each(std::string_view stage, int count,
                const std::function<void(int index, int worker)>& work) const;

  /// The same with fewer jobs, where each would take `bytes_each` of memory.
  [[nodiscard]] Workers limited_by_memory(double bytes_each) const;
};

}  // namespace npu
