#include "compiler/head/metadata_labels.h"

#include <nlohmann/json.hpp>

#include "runtime/support/text.h"

namespace npu {
namespace {

/// Respells Python's literals as JSON: double quotes, quoted keys, and no \x or \'.
std::string python_to_json(std::string_view text) {
  std::string json;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && letter >= '0' && letter <= '9') {
      const std::size_t end = std::min(text.find_first_not_of("0123456789", i), text.size());
      json.append("\"").append(text.substr(i, end - i)).append("\"");
      i = end - 1;
    } else if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
      json += '"';
    } else if (letter == '\\' && i + 1 < text.size()) {
      const char escaped = text[++i];
      json += escaped == '\'' ? "'" : escaped == 'x' ? "\\u00" : std::string{'\\', escaped};
    } else {
      json += letter == '"' ? "\\\"" : std::string(1, letter);
    }
  }
  return json;
}

}  // namespace

std::vector<std::string> parse_metadata_labels(std::string_view text) {
  const auto names = nlohmann::json::parse(python_to_json(valid_utf8(text)), nullptr, false);
  std::vector<std::string> labels;
  for (std::size_t i = 0; names.is_structured() && i < names.size(); ++i) {
    const auto label =
        names.is_array() ? names[i] : names.value(std::to_string(i), nlohmann::json());
    if (!label.is_string()) return {};
    labels.push_back(label.get<std::string>());
  }
  return labels;
}

}  // namespace npu
