#include "gst/base/properties.h"

#include <utility>

namespace npu::gst {

Properties::~Properties() {
  for (auto& [name, entry] : entries_) g_value_unset(&entry.value);
}

void Properties::set(const std::string& name, const GValue* value) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[name];
  if (!G_IS_VALUE(&entry.value)) g_value_init(&entry.value, G_VALUE_TYPE(value));
  g_value_copy(value, &entry.value);
  entry.changed = true;
}

void Properties::get(const std::string& name, GValue* value) const {
  const std::lock_guard lock(mutex_);
  if (entries_.contains(name)) g_value_transform(&entries_.at(name).value, value);
}

void Properties::publish(const std::string& name, GstStructure* structure) {
  const std::lock_guard lock(mutex_);
  GValue* value = &entries_[name].value;
  if (!G_IS_VALUE(value)) g_value_init(value, GST_TYPE_STRUCTURE);
  g_value_take_boxed(value, structure);
}

std::string Properties::text(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const char* value = g_value_get_string(&entries_.at(name).value);
  return value == nullptr ? "" : value;
}

double Properties::number(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const GValue* value = &entries_.at(name).value;
  if (G_VALUE_HOLDS_BOOLEAN(value)) return g_value_get_boolean(value);
  if (G_VALUE_HOLDS_INT(value)) return g_value_get_int(value);
  if (G_VALUE_HOLDS_ENUM(value)) return g_value_get_enum(value);
  if (G_VALUE_HOLDS_FLAGS(value)) return g_value_get_flags(value);
  return g_value_get_float(value);
}

bool Properties::take_change(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return std::exchange(entries_.at(name).changed, false);
}

}  // namespace npu::gst
