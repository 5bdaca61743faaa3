#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace npu {

using Json = nlohmann::ordered_json;

/// Writes JSON on one line. Bytes that are not UTF-8 are replaced.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// The number that prints as the float does: 0.7, and not 0.699999988079071.
inline Json as_written(float value) {
  return std::isfinite(value) ? Json(Json::parse(fmt::format("{}", value)).get<double>()) : Json();
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace npu
