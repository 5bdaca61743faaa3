// Prints the template of the man page or of the shell's completion, with the commands filled in.
#include <fmt/core.h>

#include <map>

#include "cli/command_line.h"
#include "runtime/format/binary.h"
#include "runtime/support/text.h"

namespace npu::cli {
namespace {

struct OptionHelp {
  std::vector<std::string> names{};  ///< With their dashes. Empty for a positional argument.
  std::string value{};               ///< What the option takes, as "PATH". Empty for a flag.
  std::vector<std::string> choices{};
};

OptionHelp describe_option(const CLI::Option& option) {
  OptionHelp help;
  for (const std::string& name : option.get_snames()) help.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) help.names.push_back("--" + name);
  if (option.get_expected_max() == 0) return help;
  // As "TEXT:{auto,int8}" or "INT:INT in [0 - 256]".
  const std::string type = option.get_type_name();
  if (const std::size_t open = type.find('{'); open != std::string::npos)
    help.choices = split(type.substr(open, type.find('}') - open), "{,");
  help.value = help.names.empty()     ? option.get_name(true)
               : help.choices.empty() ? type.substr(0, type.find(':'))
                                      : join(help.choices, "|");
  return help;
}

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
std::string write_sections(const std::vector<const CLI::App*>& commands) {
  std::string text;
  std::string listed;
  for (const CLI::App* command : commands) {
    std::string heading = "npu " + command->get_name();
    std::string options;
    for (const CLI::Option* each : command->get_options()) {
      const OptionHelp option = describe_option(*each);
      if (option.names.empty()) heading += " " + option.value;
      options += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n\\&{}.\n",
                             to_roff(join(option.names, ", ")), option.names.empty() ? "" : " ",
                             to_roff(option.value), to_roff(each->get_description()));
    }
    text += fmt::format(".SS {}\n{}.\n{}", heading, to_roff(command->get_description()),
                        options == listed ? "Its options are the same.\n" : options);
    listed = options;
  }
  return text;
}

std::map<std::string, std::string> list_fillings() {
  const CommandLine line;
  const std::vector<const CLI::App*> commands = line.app.get_subcommands(nullptr);
  std::map<std::string, std::string> fillings = {{"@VERSION@", version()},
                                                 {"@SECTIONS@", write_sections(commands)}};
  std::map<std::string, std::string> choices;
  for (const CLI::App* command : commands) {
    std::vector<std::string> names;
    for (const CLI::Option* each : command->get_options()) {
      const OptionHelp option = describe_option(*each);
      names.insert(names.end(), option.names.begin(), option.names.end());
      if (!option.choices.empty()) choices[join(option.names, "|")] = join(option.choices, " ");
    }
    fillings["@COMMANDS@"] += command->get_name() + " ";
    fillings["@OPTIONS@"] += fmt::format("[{}]='{}' ", command->get_name(), join(names, " "));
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
