// The error of each tensor against the float model.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "compiler/data/samples.h"
#include "compiler/verify/noise.h"

namespace npu {

struct TensorError {
  int tensor;
  std::string node;  ///< The ONNX node that its layer is named after, or empty for an input.
  Noise own;         ///< The error when its layer's inputs are as exact as their bits allow.
  Noise accumulated;
};

/// A layer whose own error is worse than this loses more than rounding to 8 bits should.
inline constexpr double kDivergedDecibels = 20;

inline bool has_diverged(const TensorError& error) {
  return error.own.decibels() < kDivergedDecibels;
}

/// The name of the tensor's node or, for an input, of the tensor.
inline const std::string& name_of(const Model& model, const TensorError& error) {
  return error.node.empty() ? model.tensors[error.tensor].name : error.node;
}

/// Is shown, for each sample, the values of the tensors: the float model's, and the binary's.
using DumpValues =
    std::function<void(int sample, const NamedArrays& wanted, const NamedArrays& got)>;

/// Gives an error for each tensor that holds a value of the graph, in the order of writing.
std::vector<TensorError> compare_tensors(const Graph& graph,
                                         const std::shared_ptr<const Model>& model,
                                         const std::string& device,
                                         const std::vector<Sample>& samples, const Workers& workers,
                                         const DumpValues& dump = {});

/// Whether the tensor holds logits of a head, of which those below its range are clipped on
/// purpose.
bool holds_scores(const Model& model, int tensor);

}  // namespace npu
