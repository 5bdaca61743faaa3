#pragma once

#include <onnxruntime_c_api.h>

#include <iostream>
#include <memory>

namespace npu::ort {

struct Library {
  const OrtApi* api;
  OrtEnv* environment;
  const char* version;
};

/// Debian 13's build registers every operator again as it starts and for its first model, and says
/// so in hundreds of lines.
class MutedErrors {
 public:
  MutedErrors() { std::cerr.setstate(std::ios::failbit); }
  ~MutedErrors() { std::cerr.clear(state_); }
  MutedErrors(const MutedErrors&) = delete;
  MutedErrors& operator=(const MutedErrors&) = delete;

 private:
  std::ios::iostate state_ = std::cerr.rdstate();
};

/// Opens it at the first call, and keeps it for the life of the process.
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
