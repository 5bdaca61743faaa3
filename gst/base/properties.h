#pragma once

#include <gst/gst.h>

#include <map>
#include <mutex>
#include <string>

namespace npu::gst {

/// An element's properties, which any thread may set at any time.
class Properties {
 public:
  Properties() = default;
  ~Properties();
  Properties(const Properties&) = delete;
  Properties& operator=(const Properties&) = delete;

  void set(const std::string& name, const GValue* value);
  void get(const std::string& name, GValue* value) const;
  /// Sets a read-only property, and takes ownership of the structure.
  void publish(const std::string& name, GstStructure* structure);

  /// A string property's value. Empty where it is unset.
  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] double number(const std::string& name) const;

  /// Whether the property has been set, even to the same value, since the last call.
  bool take_change(const std::string& name);

 private:
  struct Entry {
    GValue value = G_VALUE_INIT;
    bool changed = false;
  };
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace npu::gst
