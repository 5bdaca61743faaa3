#include "compiler/cli/check_outputs.h"

#include "compiler/parse/parse.h"
#include "compiler/stored_options.h"
#include "compiler/support/own_files.h"
#include "runtime/format/binary.h"
#include "runtime/support/files.h"

namespace npu::cli {
namespace {

void require_no_input(const CompileArguments& arguments, const std::filesystem::path& output,
                      std::string_view option) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(output, ignored)) return;
  const CompileOptions& options = arguments.options;
  std::vector<std::filesystem::path> inputs = list_weight_files(arguments.model);
  inputs.insert(inputs.end(), {arguments.model, options.calibration, options.labels, options.script,
                               options.target});
  for (const std::filesystem::path& input : inputs) {
    if (!std::filesystem::equivalent(input, output, ignored)) continue;
    throw Error(fmt::format("the output would replace \"{}\", which is an input", output.string()),
                fmt::format("Give {} another name.", option));
  }
}

bool is_earlier_output(const std::filesystem::path& path, std::string_view extension) {
  std::error_code ignored;
  if (path.extension() == ".npu" || path.extension() == extension ||
      !std::filesystem::is_regular_file(path, ignored))
    return true;
  const std::string bytes = read_file(path, "earlier output");
  return extension == ".npu" ? has_binary_magic(bytes)
                             : bytes.find(kOptionsKey) != std::string::npos;
}

}  // namespace

void check_outputs(const CompileArguments& arguments, std::string_view extension) {
  require_no_input(arguments, arguments.output, "-o");
  check_writable(arguments.output);
  if (!is_earlier_output(arguments.output, extension)) require_replaceable(arguments.output, "-o");
  if (arguments.report.empty()) return;
  const auto resolved = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  };
  if (resolved(arguments.report) == resolved(arguments.output))
    throw Error("-o and --report name the same file", "Give --report another name.");
  require_no_input(arguments, arguments.report, "--report");
  check_writable(arguments.report);
  require_replaceable(arguments.report, "--report");
}

}  // namespace npu::cli
