#include "compiler/script/commands.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "runtime/support/text.h"

namespace npu {

bool matches_layer(const std::string& pattern, const std::string& name) {
  const auto matches = [&](const std::string& glob) {
    return glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  };
  if (matches(pattern)) return true;
  const std::size_t slash = pattern.find('/');
  return slash != 0 && slash != std::string::npos && matches(pattern.substr(slash + 1));
}

std::string describe_unknown_layers(const std::vector<std::string>& patterns) {
  return fmt::format(
      "the ONNX model has no layer {} (Hailo's own numbering is unpublished; `npu inspect -v` "
      "lists the names)",
      join(patterns, ", "));
}

void refuse_misspelling(const ScriptCommand& command, const std::string& word,
                        const std::vector<std::string>& known) {
  if (std::ranges::count(known, word) > 0) return;
  for (const std::string& meant : known) {
    if (is_misspelling(word, meant))
      throw command.error(fmt::format("\"{}\" is not known", word),
                          fmt::format("Write {}.", meant));
  }
}

void mention_unused_keys(const ScriptCommand& command, const std::vector<std::string>& used,
                         ScriptOutcome& outcome) {
  std::vector<std::string> unused;
  for (const auto& [key, value] : command.keywords) {
    refuse_misspelling(command, key, used);
    if (std::ranges::count(used, key) == 0) unused.push_back(key);
  }
  if (!unused.empty()) outcome.say("no effect here: " + join(unused, ", "));
}

}  // namespace npu
