#include "compiler/fuse/rules/affine.h"

#include <cmath>

namespace npu {
namespace {

std::vector<float> by_channel(const Builder& builder, const std::string& name,
                              std::size_t channels) {
  std::vector<float> values = builder.floats(name);
  if (values.size() == 1) values.resize(channels, values[0]);
  require_for_device(values.size() == channels, "its constants are not one for each channel");
  return values;
}

}  // namespace

void Affine::multiply(const Builder& builder, const Node& node, std::size_t input) {
  if (!node.has_input(input)) return;
  const std::vector<float> values = by_channel(builder, node.inputs[input], gain.size());
  for (std::size_t i = 0; i < gain.size(); ++i) {
    const double factor = node.is("Div") ? 1.0 / values[i] : values[i];
    require_for_device(std::isfinite(factor), "it divides by zero");
    gain[i] *= factor;
    offset[i] *= factor;
  }
}

void Affine::add(const Builder& builder, const Node& node, std::size_t input) {
  if (!node.has_input(input)) return;
  const std::vector<float> values = by_channel(builder, node.inputs[input], gain.size());
  for (std::size_t i = 0; i < gain.size(); ++i) {
    if (node.is("Sub") && input == 0) {
      gain[i] = -gain[i];
      offset[i] = values[i] - offset[i];
    } else {
      offset[i] += node.is("Sub") ? -values[i] : values[i];
    }
  }
}

void Affine::append(const Builder& builder, const Node& node) {
  if (!node.is("BatchNormalization")) {
    const std::size_t constant = builder.graph.constant(node.inputs[1]) != nullptr ? 1 : 0;
    node.is_any({"Mul", "Div"}) ? multiply(builder, node, constant) : add(builder, node, constant);
    return;
  }
  const std::vector<float> mean = by_channel(builder, node.inputs[3], gain.size());
  const std::vector<float> variance = by_channel(builder, node.inputs[4], gain.size());
  for (std::size_t i = 0; i < gain.size(); ++i) {
    const double deviation = std::sqrt(double{variance[i]} + node.real("epsilon", 1e-5F));
    require_for_device(deviation > 0, "it has a variance that is not positive");
    gain[i] /= deviation;
    offset[i] = (offset[i] - mean[i]) / deviation;
  }
  multiply(builder, node, 1);
  add(builder, node, 2);
}

}  // namespace npu
