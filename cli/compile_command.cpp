#include "cli/commands.h"
#include "compiler/compile.h"
#include "compiler/stages.h"
#include "inspect/summary.h"
#include "runtime/support/json.h"

namespace npu::cli {

bool has_compiler() {
  return true;
}

Model plan_source(const std::filesystem::path& path, Console& console) {
  return plan(path, {.may_stop = false}, {available_processors(), console}).network.model;
}

ExitStatus compile_command(const CompileRequest& request, Console& console) {
  const auto model = std::make_shared<const Model>(compile(request, console).model);
  if (console.json) {
    console.print(to_text(summarize(*model)));
  } else if (request.product == CompileRequest::Product::kFloatModel) {
    console.print(describe_head(*model) + "\n" + describe_placement(*model, console.verbose));
  }
  if (request.product == CompileRequest::Product::kBinary && !console.quiet)
    console.inform(measure_speed(model));
  return kDone;
}

}  // namespace npu::cli
