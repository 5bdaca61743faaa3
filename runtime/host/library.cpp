#include "runtime/host/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "runtime/host/onnx_session.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu::ort {
namespace {

/// The API of ONNX Runtime 1.20, the first with all the kernels of opset 21.
constexpr int kApiVersion = 20;

Error missing_library(const std::string& cause) {
  return {cause,
          "Install ONNX Runtime 1.20 or later, or set NPU_ONNXRUNTIME to its libonnxruntime.so.",
          Error::Kind::kLibrary};
}

/// A private copy is found under the first name, through the run path that the build gives us.
void* open_shared_object() {
  std::vector<std::string> candidates = split(NPU_ONNXRUNTIME_NAMES, ":");
  // NOLINTBEGIN(concurrency-mt-unsafe): we never set the variable, and dlerror is by thread
  if (const char* chosen = std::getenv("NPU_ONNXRUNTIME")) candidates = {chosen};
  std::vector<std::string> reasons;
  for (const std::string& candidate : candidates) {
    if (void* handle = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL)) return handle;
    reasons.emplace_back(dlerror());
  }
  // NOLINTEND(concurrency-mt-unsafe)
  throw missing_library(fmt::format("cannot open ONNX Runtime: {}", join(reasons, "; ")));
}

/// Every failure also comes back as a status, and is reported from there.
void drop_log(void* /*context*/, OrtLoggingLevel /*level*/, const char* /*category*/,
              const char* /*logger*/, const char* /*place*/, const char* /*message*/) {}

Library open() {
  auto* get_base =
      reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(open_shared_object(), "OrtGetApiBase"));
  if (get_base == nullptr) throw missing_library("the library that was opened is no ONNX Runtime");
  Library opened{get_base()->GetApi(kApiVersion), nullptr, get_base()->GetVersionString()};
  if (opened.api == nullptr) {
    throw missing_library(fmt::format("ONNX Runtime {} is too old", opened.version));
  }
  OrtStatus* status = opened.api->CreateEnvWithCustomLogger(
      drop_log, nullptr, ORT_LOGGING_LEVEL_FATAL, "gst-npu", &opened.environment);
  if (status != nullptr) {
    const Owned<OrtStatus> owned(status, opened.api->ReleaseStatus);
    throw missing_library(
        fmt::format("ONNX Runtime does not start: {}", opened.api->GetErrorMessage(status)));
  }
  return opened;
}

}  // namespace

const Library& library() {
  static const Library kOpened = open();
  return kOpened;
}

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned(status, library().api->ReleaseStatus);
  throw OnnxRuntimeError(valid_utf8(trim(library().api->GetErrorMessage(status))));
}

}  // namespace npu::ort
