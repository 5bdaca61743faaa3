#pragma once

#include <onnxruntime_c_api.h>

#include <memory>

namespace npu::ort {

struct Library {
  const OrtApi* api;
  OrtEnv* environment;
  const char* version;
};

/// Opens ONNX Runtime at the first call, and keeps it for the life of the process.
const Library& library();

/// Throws OnnxRuntimeError for a failure.
void check(OrtStatus* status);

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Calls a function whose last argument receives an object, and owns that object.
template <typename T, typename Function, typename... Arguments>
Owned<T> create(void (*release)(T*), Function function, Arguments... arguments) {
  T* object = nullptr;
  check(function(arguments..., &object));
  return {object, release};
}

}  // namespace npu::ort
