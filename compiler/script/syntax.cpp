#include "compiler/script/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr int kDeepestList = 32;

class ScriptParser {
 public:
  ScriptParser(std::string_view text, const std::string& file) : rest_(text), file_(file) {}

  std::vector<ScriptCommand> parse() {
    std::vector<ScriptCommand> commands;
    for (skip_space(); !rest_.empty(); skip_space()) {
      if (!take(";")) commands.push_back(read_command());
    }
    return commands;
  }

 private:
  [[noreturn]] void fail(const std::string& cause, int line) const {
    throw Error(fmt::format("{}:{}: syntax error on line {}: {}", file_, line, line, cause),
                "A command is written as: [name =] command(argument, [a, list], key=value)");
  }

  [[noreturn]] void expected(const std::string& what) const {
    if (rest_.empty())
      fail(fmt::format("the command is not finished: {} is missing", what), command_line_);
    const std::string found =
        valid_utf8(rest_.substr(0, std::min<std::size_t>(rest_.find_first_of("\r\n"), 24)));
    // What stands on a later line is more likely the next command than a fault.
    if (line_ > last_line_) fail(fmt::format("expected {} before \"{}\"", what, found), last_line_);
    fail(fmt::format("expected {}, but found \"{}\"", what, found), line_);
  }

  bool take_here(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool take(std::string_view token) {
    skip_space();
    if (!take_here(token)) return false;
    last_line_ = line_;
    return true;
  }

  void skip_space() {
    while (!rest_.empty()) {
      if (rest_[0] == '#') {
        rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
      } else if (take_here("\r\n") || take_here("\n") || take_here("\r")) {
        ++line_;
      } else if (std::ranges::none_of(kSpaces,
                                      [&](std::string_view space) { return take_here(space); })) {
        return;
      }
    }
  }

  static bool ends_word(std::string_view text) {
    const auto starts = [&](std::string_view token) { return text.starts_with(token); };
    return text.empty() ||
           std::string_view("\r\n,()[]{}=#;").find(text[0]) != std::string_view::npos ||
           std::ranges::any_of(kSpaces, starts) || std::ranges::any_of(kDoubleQuotes, starts) ||
           std::ranges::any_of(kSingleQuotes, starts);
  }

  /// Square brackets within a word belong to a glob, as in conv[12].
  std::string read_word() {
    skip_space();
    std::size_t length = 0;
    for (bool in_glob = false; length < rest_.size(); ++length) {
      if (length > 0 && rest_[length] == (in_glob ? ']' : '[')) {
        in_glob = !in_glob;
      } else if (ends_word(rest_.substr(length))) {
        break;
      }
    }
    if (length == 0) expected("a name or a value");
    std::string word = valid_utf8(rest_.substr(0, length));
    rest_.remove_prefix(length);
    last_line_ = line_;
    return word;
  }

  /// Text that was pasted from a page may have curly quotes, either way round.
  std::optional<std::string> read_quoted(const std::array<std::string_view, 3>& quotes) {
    const auto take_quote = [&] {
      return std::ranges::any_of(quotes, [&](std::string_view quote) { return take_here(quote); });
    };
    if (!take_quote()) return std::nullopt;
    std::string text;
    for (; !take_quote(); rest_.remove_prefix(1)) {
      if (rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r')
        fail("a quoted text is not closed", line_);
      text += rest_[0];
    }
    last_line_ = line_;
    return text;
  }

  ScriptValue read_value(int depth) {
    if (depth > kDeepestList) fail("lists are nested more than 32 deep", line_);
    for (const auto& [open, close] : {std::pair{"[", "]"}, {"(", ")"}, {"{", "}"}}) {
      if (!take(open)) continue;
      ScriptValue list{.is_list = true};
      read_items(close, [&] {
        list.items.push_back(read_value(depth + 1));
        // A dictionary's value. Only commands that are ignored have dictionaries.
        if (list.items.back().text.ends_with(':') || take(":"))
          list.items.push_back(read_value(depth + 1));
      });
      return list;
    }
    for (const auto& quotes : {kDoubleQuotes, kSingleQuotes}) {
      if (const std::optional<std::string> text = read_quoted(quotes)) return {*text};
    }
    return {read_word()};
  }

  template <typename ReadItem>
  void read_items(std::string_view close, const ReadItem& read_item) {
    while (!take(close)) {
      if (rest_.empty()) expected(fmt::format("\"{}\"", close));
      read_item();
      if (take(close)) return;
      if (!take(",")) expected(fmt::format(R"("," or "{}")", close));
    }
  }

  ScriptCommand read_command() {
    command_line_ = last_line_ = line_;
    ScriptValue first = read_value(0);
    bool has_names = false;
    for (; take(","); has_names = true) read_value(0);
    if (take("=")) {
      first = {read_word()};
    } else if (has_names || first.is_list) {
      expected("\"=\"");
    }
    ScriptCommand command{fmt::format("{}:{}", file_, command_line_), first.text};
    if (!take("(")) expected("\"(\"");
    read_items(")", [&] {
      const ScriptValue value = read_value(0);
      if (value.is_list || !take("=")) {
        command.arguments.push_back(value);
      } else {
        command.keywords[value.text] = read_value(0);
      }
    });
    return command;
  }

  static constexpr std::array<std::string_view, 6> kSpaces = {" ",      "\t",     "\\",
                                                              "\u00A0", "\u200B", "\uFEFF"};
  static constexpr std::array<std::string_view, 3> kDoubleQuotes = {"\"", "\u201C", "\u201D"};
  static constexpr std::array<std::string_view, 3> kSingleQuotes = {"'", "\u2018", "\u2019"};

  std::string_view rest_;
  const std::string& file_;
  int line_ = 1;
  int last_line_ = 1;  ///< The line of the last token that was read.
  int command_line_ = 1;
};

}  // namespace

std::vector<std::string> ScriptValue::words() const {
  if (!is_list) return {text};
  std::vector<std::string> all;
  for (const ScriptValue& item : items) std::ranges::copy(item.words(), std::back_inserter(all));
  return all;
}

const ScriptValue* ScriptCommand::find(const std::string& key,
                                       std::optional<std::size_t> position) const {
  if (keywords.contains(key)) return &keywords.at(key);
  return position && *position < arguments.size() ? &arguments[*position] : nullptr;
}

std::string ScriptCommand::word(const std::string& key, std::optional<std::size_t> position) const {
  const ScriptValue* value = find(key, position);
  return value == nullptr ? "" : join(value->words(), ",");
}

std::vector<float> ScriptCommand::numbers(const std::string& key,
                                          std::optional<std::size_t> position) const {
  const ScriptValue* value = find(key, position);
  std::vector<float> all;
  for (const std::string& text : value == nullptr ? std::vector<std::string>() : value->words()) {
    const auto number = parse_number<float>(text.substr(text.starts_with('+') ? 1 : 0));
    if (std::isfinite(all.emplace_back(number.value_or(NAN)))) continue;
    throw error(fmt::format("{} holds \"{}\", which is no number", key, text),
                "Write a number there, such as 0.5.");
  }
  return all;
}

std::optional<float> ScriptCommand::number(const std::string& key, float low, float high) const {
  const std::vector<float> all = numbers(key);
  if (find(key) == nullptr) return std::nullopt;
  if (all.size() == 1 && all[0] >= low && all[0] <= high) return all[0];
  throw error(fmt::format("{} is {}", key, word(key)),
              fmt::format("Give one number from {} to {}.", low, high));
}

Error ScriptCommand::error(const std::string& cause, const std::string& advice) const {
  return {fmt::format("{}: {}: {}", place, name, cause), advice};
}

std::vector<ScriptCommand> parse_script(std::string_view text, const std::string& file) {
  return ScriptParser(text, file).parse();
}

}  // namespace npu
