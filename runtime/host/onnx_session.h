// ONNX Runtime, opened only when it is needed: by the compiler, or for a binary with host graphs.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format/model.h"

namespace npu {

/// ONNX Runtime's own complaint, for the caller to put in context.
class OnnxRuntimeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws an Error that says how to get ONNX Runtime, if it cannot be opened.
std::string onnx_runtime_version();

/// A loaded ONNX model. Several threads may run it at once.
class OnnxSession {
 public:
  /// `optimize` lets ONNX Runtime fuse nodes, which is worth it for a model that runs often.
  OnnxSession(std::string_view onnx, int threads, bool optimize);
  ~OnnxSession();
  OnnxSession(const OnnxSession&) = delete;
  OnnxSession& operator=(const OnnxSession&) = delete;

  [[nodiscard]] const std::vector<std::string>& input_names() const { return inputs_; }
  [[nodiscard]] const std::vector<std::string>& output_names() const { return outputs_; }

  /// What is known of an output before any run, or nothing where it is no array of ours.
  [[nodiscard]] std::optional<Port> describe_output(std::size_t index) const;

  /// Sees an output of numbers where it lies, and returns whether a copy of it is wanted.
  using Inspector = std::function<bool(const std::string& name, const ArrayView& output)>;

  /// Takes its inputs from `values`, which may hold more. Gives every output. A request to stop
  /// makes the run fail after the node that it is in.
  [[nodiscard]] NamedArrays run(const NamedArrays& values, const std::stop_token& stop = {},
                                const Inspector& inspect = {}) const;

 private:
  struct Handle;
  std::unique_ptr<Handle> handle_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
};

}  // namespace npu
