#pragma once

#include <functional>
#include <string_view>

#include "runtime/support/reporter.h"

namespace npu {

/// The threads that a stage may use, and where it reports.
struct Workers {
  int jobs;
  Reporter& reporter;

  /// Calls `work(index, worker)` for each index below `count`, with `worker` below `jobs`. If some
  /// throw, the one with the lowest index is thrown from here. A stage's name shows its progress.
  void for_each(std::string_view stage, int count,
                const std::function<void(int index, int worker)>& work) const;

  /// These workers, with no more jobs than fit the memory if each takes `bytes_each`.
  [[nodiscard]] Workers limited_by_memory(double bytes_each) const;
};

}  // namespace npu
