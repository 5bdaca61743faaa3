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
  Noise own;         ///< When all that comes before it is as exact as its bits allow.
  Noise accumulated;
};

/// A layer whose own error is worse than this loses more than rounding to 8 bits should.
inline constexpr double kDivergedDecibels = 20;

inline bool has_diverged(const TensorError& error) {
  return error.own.decibels() < kDivergedDecibels;
}

/// Its node's name, or an input's own.
inline const std::string& name_of(const Model& model, const TensorError& error) {
  return error.node.empty() ? model.tensors[error.tensor].name : error.node;
}

/// Is shown, for each sample, the values of the tensors: the float model's, and the binary's.
using DumpValues =
    std::function<void(int sample, const NamedArrays& wanted, const NamedArrays& got)>;

/// For each tensor that holds a value of the graph, in the order in which they are written.
std::vector<TensorError> compare_tensors(const Graph& graph,
                                         const std::shared_ptr<const Model>& model,
                                         const std::string& device,
                                         const std::vector<Sample>& samples, const Workers& workers,
                                         const DumpValues& dump = {});

/// Whether the tensor holds logits of a head, of which those below its range are clipped on
/// purpose.
bool holds_scores(const Model& model, int tensor);

}  // namespace npu
