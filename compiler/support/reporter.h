#pragma once

#include <string>
#include <string_view>

namespace npu {

/// Where the compiler says what it is doing. This one says nothing.
class Reporter {
 public:
  Reporter() = default;
  virtual ~Reporter() = default;
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;

  virtual void warn(const std::string& /*text*/) {}
  virtual void inform(const std::string& /*text*/) {}
  /// For those who asked for more.
  virtual void detail(const std::string& /*text*/) {}
  /// Starts with 0 done. It may come from any thread, but from one at a time.
  virtual void progress(std::string_view /*stage*/, int /*done*/, int /*total*/) {}
};

}  // namespace npu
