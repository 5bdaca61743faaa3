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
