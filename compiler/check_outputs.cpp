#include "compiler/compile.h"

#include "compiler/options.h"
#include "compiler/parse/parse.h"
#include "media/own_files.h"
#include "runtime/format/binary.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu {
namespace {

void require_no_input(const CompileRequest& request, const std::filesystem::path& output,
                      std::string_view option) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(output, ignored)) return;
  const CompileOptions& options = request.options;
  std::vector<std::filesystem::path> inputs = list_weight_files(request.model);
  inputs.insert(inputs.end(), {request.model, options.calibration, options.labels, options.script,
                               options.target, options.head});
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

void check_outputs(const CompileRequest& request) {
  if (!request.output.empty()) {
    require_no_input(request, request.output, "-o");
    check_writable(request.output);
    const bool is_binary = request.product == CompileRequest::Product::kBinary;
    if (!is_earlier_output(request.output, is_binary ? ".npu" : ".onnx"))
      require_replaceable(request.output, "-o");
  }
  if (request.report.empty()) return;
  const auto resolved = [](const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
  };
  if (!request.output.empty() && resolved(request.report) == resolved(request.output))
    throw Error("-o and --report name the same file", "Give --report another name.");
  require_no_input(request, request.report, "--report");
  check_writable(request.report);
  require_replaceable(request.report, "--report");
}

}  // namespace npu
