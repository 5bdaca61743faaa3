#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace npu {

/// A failure that a user can act on: what went wrong and where, then the way out.
class Error : public std::runtime_error {
 public:
  /// For callers that tell failures apart, as GStreamer's error codes and the exit status do.
  enum class Kind : std::uint8_t {
    kOther,
    kNotFound,     ///< A file does not exist.
    kOpenRead,     ///< A file cannot be read.
    kOpenWrite,    ///< A file or a connection cannot be opened for writing.
    kWrite,        ///< Writing has failed.
    kNoSpace,      ///< The disk is full.
    kBadContent,   ///< A file is damaged, or is of another kind.
    kLibrary,      ///< A library or a device is missing, or refuses the model.
    kRuinedModel,  ///< The accuracy gate has refused the model.
  };

  Error(const std::string& cause, std::string advice, Kind kind = Kind::kOther)
      : std::runtime_error(cause), advice_(std::move(advice)), kind_(kind) {}

  [[nodiscard]] const std::string& advice() const { return advice_; }
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  std::string advice_;
  Kind kind_;
};

/// Inside a catch block: whatever was thrown, as an Error.
inline Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {"out of memory", "Free some, use fewer --jobs, or compile for a smaller input."};
  } catch (const std::exception& error) {
    return {error.what(), "This is a fault in gst-npu. Please report it, with the model."};
  }
}

}  // namespace npu
