#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/support/error.h"

namespace npu::gst {

/// Where npuexport's lines go.
class Outlet {
 public:
  struct Counts {
    std::uint64_t sent = 0;
    std::uint64_t dropped = 0;
  };

  Outlet() = default;
  virtual ~Outlet() = default;
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;

  virtual void write(const std::string& line) = 0;
  /// At the end of the stream.
  virtual void finish() = 0;
  [[nodiscard]] virtual Counts counts() const = 0;
  /// What has gone wrong since this was last asked, without ending the stream.
  virtual std::optional<Error> take_trouble() { return std::nullopt; }
};

/// A file, mqtt://[USER:PASSWORD@]HOST[:PORT]/TOPIC, or standard output for "-" or nothing.
std::unique_ptr<Outlet> open_outlet(const std::string& location);

/// It publishes from a thread of its own, and connects again whenever it must.
std::unique_ptr<Outlet> open_mqtt_outlet(const std::string& location);

}  // namespace npu::gst
