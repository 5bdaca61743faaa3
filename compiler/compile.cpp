#include "compiler/compile.h"

#include <chrono>

#include "compiler/graph/export.h"
#include "compiler/options.h"
#include "compiler/quantize/qdq_model.h"
#include "compiler/quantize/quantize.h"
#include "compiler/report/report.h"
#include "compiler/schedule/schedule.h"
#include "compiler/stages.h"
#include "compiler/targets/targets.h"
#include "inspect/listing.h"
#include "inspect/summary.h"
#include "media/own_files.h"
#include "runtime/accelerator/program.h"
#include "runtime/format/binary.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

using Product = CompileRequest::Product;

void check_request(const CompileRequest& request, Reporter& reporter) {
  check_outputs(request);
  if (request.product == Product::kQdqModel &&
      request.options.quantize.precision == Precision::kFloat) {
    throw Error("--precision float leaves nothing to quantize",
                "`npu parse` writes the float model.");
  }
  if (request.product == Product::kFloatModel && !request.report.empty())
    reporter.warn("no report is written, since `npu parse` quantizes nothing");
  if (request.hailo_chip.empty()) return;
  reporter.warn(
      fmt::format("--hw-arch {} stands for our own target of that size, {}. The file does not run "
                  "on a Hailo chip",
                  request.hailo_chip, request.options.target));
}

/// Only a target that the user has named must fit the model, and has its simulated speed told.
void add_schedule(Model& model, const accelerator::Target& target, bool is_named,
                  Reporter& reporter) {
  try {
    const auto start = std::chrono::steady_clock::now();
    const accelerator::Program program = accelerator::schedule(model, target, reporter);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    // The run without data is also the proof that it does not trap.
    const accelerator::Profile profile = profile_program(model, program);
    model.schedule = write_program(program);
    reporter.detail(fmt::format("partitioned and scheduled in {:.3f} s, as {} instructions",
                                taken.count(), program.instructions.size()));
    for (const std::string& line : describe_contexts(model, program)) reporter.detail(line);
    if (is_named && !model.layers.empty())
      reporter.inform("schedule: " + describe_frame(program, profile));
  } catch (const Error& error) {
    if (is_named) throw;
    reporter.warn(fmt::format(
        "the binary has no schedule, and so does not run on the sim device: {}", error.what()));
  }
}

std::vector<std::string> list_facts(const Model& model, bool in_full) {
  std::vector<std::string> facts = {describe_head(model), describe_placement(model, in_full)};
  if (!model.layers.empty())
    facts.push_back(
        fmt::format("precision: {:.0f}% of the MACs at 16 bits", 100 * wide_share(model)));
  return facts;
}

void write_report(const Compiled& compiled, const CompileRequest& request, Reporter& reporter) {
  const Model& model = compiled.quantized.model;
  std::vector<std::string> facts = split(join(list_facts(model, false), "\n"), "\n");
  if (model.preprocessing)
    facts.insert(facts.begin(), "preprocessing: " + describe(*model.preprocessing));
  const std::filesystem::path name = request.report.stem().string() + "_pictures";
  const std::filesystem::path beside = request.report.parent_path() / name;
  std::optional<OutputFolder> folder;
  const auto save = [&](const std::string& stem, const std::string& bytes) {
    // A page that goes to a device or a pipe has nothing beside it.
    if (is_stream(request.report)) return std::string();
    if (!folder) folder.emplace(beside, std::vector<InputFile>());
    const std::filesystem::path path = folder->claim(stem, ".jpg");
    write_file(path, bytes);
    return (name / path.filename()).string();
  };
  write_file(request.report, make_report(request.model.filename().string(), facts, compiled, save,
                                         {request.jobs, reporter}));
  reporter.inform(fmt::format("wrote {}{}", request.report.string(),
                              folder ? ", with its pictures in " + beside.string() : ""));
}

/// Gives the verdict, and writes the report even for a ruined model, where it is needed most.
void apply_gate(const Compiled& compiled, const CompileRequest& request, const Workers& workers) {
  Reporter& reporter = workers.reporter;
  const Model& model = compiled.quantized.model;
  for (const std::string& fact : list_facts(model, reporter.verbose)) reporter.inform(fact);
  if (!model.layers.empty()) reporter.inform("accuracy: " + describe_verdict(model));
  if (!request.report.empty()) write_report(compiled, request, reporter);
  if (const auto ruin = find_ruin(compiled.planned.graph, model, compiled.samples, workers)) {
    if (!request.options.force) throw Error(*ruin);
    reporter.warn(ruin->what());
  }
}

Compilation make_product(const CompileRequest& request, const Workers& workers) {
  const std::string& named = request.options.target;
  const accelerator::Target target = named.empty() ? built_in_targets()[0] : load_target(named);
  Planned planned = plan(request.model, request.options, workers);
  if (request.product == Product::kFloatModel) {
    store_options(planned.network.model, planned.settled, planned.source);
    return {std::move(planned.network.model), export_onnx(planned.source)};
  }
  Compiled compiled = quantize(std::move(planned), workers);
  Model& model = compiled.quantized.model;
  if (request.product == Product::kBinary)
    add_schedule(model, target, !named.empty(), workers.reporter);
  apply_gate(compiled, request, workers);
  if (request.product == Product::kBinary) {
    choose_reuse_thresholds(model, compiled.samples, workers);
    if (model.preprocessing && !model.layers.empty())
      workers.reporter.inform(describe_reuse(model));
    std::string bytes = serialize_binary(model);
    return {parse_binary(bytes, "that was just compiled"), std::move(bytes)};
  }
  // The ranges are those of this preprocessing, however it was chosen.
  Planned& done = compiled.planned;
  store_options(model, {true, done.settled.head}, done.postprocessing);
  std::string bytes =
      export_qdq_model(done.graph, done.postprocessing, done.network, compiled.quantized.choices);
  return {std::move(model), std::move(bytes)};
}

}  // namespace

Compilation compile(const CompileRequest& request, Reporter& reporter) try {
  check_request(request, reporter);
  Compilation result = make_product(request, {request.jobs, reporter});
  reporter.check_cancelled();
  if (!request.output.empty()) {
    write_file(request.output, result.bytes);
    reporter.inform(fmt::format("wrote {}, {:.1f} MB", request.output.string(),
                                static_cast<double>(result.bytes.size()) / 1e6));
  }
  return result;
} catch (const Error&) {
  reporter.check_cancelled();  // A run of ONNX Runtime that is cancelled ends as a failure.
  throw;
}

}  // namespace npu
