#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace npu {

using Json = nlohmann::ordered_json;

/// On one line. Bytes that are not UTF-8 are replaced.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace npu
