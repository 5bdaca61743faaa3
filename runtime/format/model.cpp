#include "runtime/format/model.h"

#include <set>

namespace npu {

std::int64_t count_macs(const Model& model, const Layer& layer) {
  const Tensor& output = model.tensors[layer.output];
  if (std::holds_alternative<MatMul>(layer.operation)) {
    return count_elements(output.shape) * layer.inputs[0].channels();
  }
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  if (convolution == nullptr) return 0;
  return count_elements(output.shape) * convolution->rows.size * convolution->columns.size *
         (count_channels(layer.inputs) / convolution->groups);
}

std::int64_t count_macs(const Model& model) {
  std::int64_t macs = model.device_macs;
  for (const Segment& segment : model.segments) macs += segment.host ? segment.host->macs : 0;
  return macs;
}

std::vector<int> result_tensors(const Model& model) {
  std::set<int> tensors;
  for (const Output& output : model.outputs) {
    for (const Mosaic::Piece& piece : output.mosaic.pieces) tensors.insert(piece.view.tensor);
  }
  if (const auto* head = model.head ? std::get_if<GridHead>(&*model.head) : nullptr) {
    for (const GridHead::Level& level : head->levels) {
      tensors.insert({level.boxes.tensor, level.classes.tensor});
      if (level.objectness) tensors.insert(level.objectness->tensor);
    }
  }
  return {tensors.begin(), tensors.end()};
}

}  // namespace npu
