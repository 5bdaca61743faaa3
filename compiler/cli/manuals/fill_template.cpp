// Prints the template of the man page or of the shell's completion, with the commands filled in.
#include <fmt/core.h>

#include <map>

#include "compiler/cli/command_line.h"
#include "runtime/format/binary.h"
#include "runtime/support/text.h"

namespace npu::cli {
namespace {

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

std::string to_roff(const std::string& text) {
  return replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

/// Commands that follow each other with the same options share a section.
std::string write_sections(const std::vector<CommandHelp>& commands) {
  std::string text;
  std::string listed;
  for (const CommandHelp& command : commands) {
    std::string heading = "npu " + command.name;
    std::string options;
    for (const OptionHelp& option : command.options) {
      if (option.names.empty()) heading += " " + option.value;
      options += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n\\&{}.\n",
                             to_roff(join(option.names, ", ")), option.names.empty() ? "" : " ",
                             to_roff(option.value), to_roff(option.description));
    }
    text += fmt::format(".SS {}\n{}.\n{}", heading, to_roff(command.description),
                        options == listed ? "Its options are the same.\n" : options);
    listed = options;
  }
  return text;
}

std::map<std::string, std::string> list_fillings() {
  const std::vector<CommandHelp> commands = describe_commands();
  std::map<std::string, std::string> fillings = {{"@VERSION@", version()},
                                                 {"@SECTIONS@", write_sections(commands)}};
  std::map<std::string, std::string> choices;
  for (const CommandHelp& command : commands) {
    std::vector<std::string> names;
    for (const OptionHelp& option : command.options) {
      names.insert(names.end(), option.names.begin(), option.names.end());
      if (!option.choices.empty()) choices[join(option.names, "|")] = join(option.choices, " ");
    }
    fillings["@COMMANDS@"] += command.name + " ";
    fillings["@OPTIONS@"] += fmt::format("[{}]='{}' ", command.name, join(names, " "));
  }
  for (const auto& [name, words] : choices)
    fillings["@CHOICES@"] += fmt::format("[{}]='{}' ", name, words);
  return fillings;
}

}  // namespace
}  // namespace npu::cli

int main(int count, char** words) {
  try {
    std::string text = npu::read_text(count == 2 ? words[1] : "", "template");
    for (const auto& [key, filling] : npu::cli::list_fillings())
      text = npu::cli::replace_all(text, key, npu::trim(filling));
    fmt::print("{}", text);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
