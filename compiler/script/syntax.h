// The syntax of Hailo's model scripts: `[names =] command(arguments, key=value)`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/support/error.h"

namespace npu {

/// A word, a number or a quoted text; or a list in any kind of brackets.
struct ScriptValue {
  std::string text;
  std::vector<ScriptValue> items{};
  bool is_list = false;

  /// The value's text or, for a list, the texts of all its items, flattened.
  [[nodiscard]] std::vector<std::string> words() const;
};

struct ScriptCommand {
  std::string place;  ///< As "model.alls:3".
  std::string name;
  std::vector<ScriptValue> arguments{};
  std::map<std::string, ScriptValue> keywords{};

  /// The argument of this key or, failing that, at this position. Null where there is neither.
  [[nodiscard]] const ScriptValue* find(const std::string& key,
                                        std::optional<std::size_t> position = std::nullopt) const;
  /// The argument's text, or "" where it is left out.
  [[nodiscard]] std::string word(const std::string& key,
                                 std::optional<std::size_t> position = std::nullopt) const;
  /// numbers() and number() throw for a value that is no number, or is out of range.
  [[nodiscard]] std::vector<float> numbers(
      const std::string& key, std::optional<std::size_t> position = std::nullopt) const;
  [[nodiscard]] std::optional<float> number(const std::string& key, float low, float high) const;
  [[nodiscard]] Error error(const std::string& cause, const std::string& advice) const;
};

/// `file` names the script in errors.
std::vector<ScriptCommand> parse_script(std::string_view text, const std::string& file);

}  // namespace npu
