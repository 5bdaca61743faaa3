#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace npu {

/// A failure that a user can act on: what went wrong and where, then the way out.
class Error : public std::runtime_error {
 public:
  Error(const std::string& cause, std::string advice)
      : std::runtime_error(cause), advice_(std::move(advice)) {}

  [[nodiscard]] const std::string& advice() const { return advice_; }

 private:
  std::string advice_;
};

}  // namespace npu
