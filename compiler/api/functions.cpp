// The functions of gst-npu-compiler.h. No exception leaves them.
#include "compiler/api/event_relay.h"
#include "compiler/option_parser.h"
#include "compiler/self_calibration/self_calibrator.h"
#include "compiler/support/memory.h"
#include "inspect/summary.h"
#include "runtime/api/arguments.h"
#include "runtime/format/binary.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"

namespace npu::api {
namespace {

/// Owns what the C struct points to.
struct OwnedCompilation : NpuCompilation {
  std::string bytes{};
  std::string text{};

  void fail(int reason, const Error& cause) {
    status = reason;
    text = valid_utf8(fmt::format("{}\n{}", cause.what(), cause.advice()));
    error = text.c_str();
  }
};

std::vector<SampleSource> read_samples(const NpuCompileRequest& given) {
  if (given.frame_count > 0) require_given(given.frames, "the list of frames");
  if (given.tensor_count > 0) require_given(given.tensors, "the list of tensors");
  std::vector<SampleSource> samples;
  for (const NpuFrame& frame : std::span(given.frames, given.frame_count))
    samples.emplace_back(read_frame(frame));
  std::map<std::string, std::size_t> counts;
  for (const NpuTensor& tensor : std::span(given.tensors, given.tensor_count)) {
    const std::string name = tensor.name == nullptr ? "" : tensor.name;
    const std::size_t place = given.frame_count + counts[name]++;
    if (place == samples.size()) samples.emplace_back(NamedViews());
    std::get<NamedViews>(samples[place])[name] = read_array(tensor, name);
  }
  return samples;
}

void compile_into(OwnedCompilation& result, const NpuCompileRequest* given) try {
  require_given(given, "the request");
  require_given(given->model, "the model's path");
  CompileRequest request;
  request.model = given->model;
  parse_compile_options(read_words(given->options), request);
  request.options.samples = read_samples(*given);
  EventRelay relay;
  Compilation made =
      relay.run([&] { return compile(request, relay); }, given->observer, given->user_data);
  result.text = to_text(summarize(made.model));
  result.bytes = std::move(made.bytes);
  static_cast<NpuCompilation&>(result) = {NPU_COMPILED, nullptr, result.bytes.data(),
                                          result.bytes.size(), result.text.c_str()};
} catch (const Cancelled&) {
  result.fail(NPU_CANCELLED, {"the compilation was cancelled", "Start it again."});
} catch (const std::exception&) {
  const Error error = current_error();
  result.fail(error.kind() == Error::Kind::kRuinedModel ? NPU_RUINED : NPU_COMPILE_FAILED, error);
}

}  // namespace
}  // namespace npu::api

const NpuCompilation* npu_compile(const NpuCompileRequest* request) try {
  auto result = std::make_unique<npu::api::OwnedCompilation>();
  npu::api::compile_into(*result, request);
  npu::return_free_memory();
  return result.release();
} catch (...) {
  return nullptr;
}

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): dlsym() finds it.
extern "C" const npu::CalibratorModule npu_private_calibrator{npu::version, npu::open_calibrator};

void npu_free_compilation(const NpuCompilation* compilation) {
  delete static_cast<const npu::api::OwnedCompilation*>(compilation);
}
