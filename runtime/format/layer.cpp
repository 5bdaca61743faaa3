#include "runtime/format/layer.h"

namespace npu {

std::string_view kind_name(const Operation& operation) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"convolution", "max pool", "resample", "reduce", "arithmetic", "table", "matmul", "softmax",
       "normalization", "gather", "rearrange", "grid sample"});
  static_assert(kNames.size() == std::variant_size_v<Operation>);
  return kNames[operation.index()];
}

int count_channels(const std::vector<View>& views) {
  int channels = 0;
  for (const View& view : views) channels += view.channels();
  return channels;
}

std::int64_t count_macs(const Layer& layer, const Tensor& output) {
  if (std::holds_alternative<MatMul>(layer.operation)) {
    return count_elements(output.shape) * layer.inputs[0].channels();
  }
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  if (convolution == nullptr) return 0;
  return count_elements(output.shape) * convolution->rows.size * convolution->columns.size *
         (count_channels(layer.inputs) / convolution->groups);
}

std::vector<int> tensors_read(const Layer& layer) {
  std::vector<int> tensors;
  tensors.reserve(layer.inputs.size() + 1);
  for (const View& view : layer.inputs) tensors.push_back(view.tensor);
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  if (convolution != nullptr && convolution->residual) {
    tensors.push_back(convolution->residual->tensor);
  }
  return tensors;
}

}  // namespace npu
