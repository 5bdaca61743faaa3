// Keeps exceptions from leaving a C function.
#pragma once

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::api {

/// Each shared library has its own.
inline thread_local std::string last_error;

/// Returns null where the work throws.
template <typename Work>
auto guarded(const Work& work) noexcept -> decltype(work()) {
  try {
    try {
      return work();
    } catch (const std::exception&) {
      const Error error = current_error();
      last_error = valid_utf8(fmt::format("{}\n{}", error.what(), error.advice()));
    }
  } catch (...) {
    last_error = "out of memory";  // Short enough to need none.
  }
  return nullptr;
}

}  // namespace npu::api
