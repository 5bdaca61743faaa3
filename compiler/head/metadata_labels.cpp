#include "compiler/head/recognize.h"

#include <yaml-cpp/yaml.h>

#include "runtime/support/text.h"

namespace npu {
namespace {

/// A Python literal is YAML, except that YAML reads backslashes only between double quotes.
std::string with_double_quotes(std::string_view text) {
  std::string yaml;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
      yaml += '"';
    } else {
      yaml += letter == '\\' ? text.substr(i++, 2) : letter == '"' ? "\\\"" : text.substr(i, 1);
    }
  }
  return yaml;
}

}  // namespace

std::vector<std::string> parse_metadata_labels(std::string_view text) try {
  const YAML::Node names = YAML::Load(with_double_quotes(valid_utf8(text)));
  if (!names.IsMap()) return names.as<std::vector<std::string>>();
  std::vector<std::string> labels;
  for (auto& [number, label] : names.as<std::map<std::size_t, std::string>>()) {
    if (number != labels.size()) return {};
    labels.push_back(std::move(label));
  }
  return labels;
} catch (const YAML::Exception&) {
  return {};
}

}  // namespace npu
