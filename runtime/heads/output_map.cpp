#include "runtime/heads/output_map.h"

#include <algorithm>
#include <limits>

#include "runtime/arithmetic/real.h"

namespace npu {

void apply_softmax(std::span<double> values) {
  double largest = std::numeric_limits<double>::lowest();
  double sum = 0;
  for (const double logit : values) largest = std::max(largest, logit);
  for (double& value : values) value = exponential(value - largest);
  for (const double power : values) sum += power;
  for (double& value : values) value /= sum;
}

OutputMap::OutputMap(const Model& model, const TaskHead& head)
    : output_(model.outputs[head.output]),
      gives_logits_(head.gives_logits),
      is_map_(head.reads_map()) {
  if (!is_map_) return;
  layout_ = MapLayout::of(head, output_.port.shape).value();
  const Preprocessing& input = model.preprocessing.value();
  to_input_ = {1.0 * input.width / layout_.width, 1.0 * input.height / layout_.height};
}

bool OutputMap::read(const Results& results) {
  results.read_output(output_, values_);
  if (values_.type == ElementType::kString) return false;
  if (values_.type != ElementType::kFloat32) values_ = values_.converted(ElementType::kFloat32);
  if (!is_map_) layout_ = {1, 1, static_cast<int>(values_.size())};
  return values_.size() > 0 && values_.size() == layout_.pixels() * layout_.channels;
}

int OutputMap::best_channel(std::int64_t pixel) const {
  int best = 0;
  for (int channel = 1; channel < layout_.channels; ++channel) {
    if (at(pixel, channel) > at(pixel, best)) best = channel;
  }
  return best;
}

std::span<const double> OutputMap::probabilities(std::int64_t pixel) {
  probabilities_.resize(layout_.channels);
  for (int i = 0; i < layout_.channels; ++i) probabilities_[i] = at(pixel, i);
  if (gives_logits_ && layout_.channels == 1) probabilities_[0] = sigmoid(probabilities_[0]);
  if (gives_logits_ && layout_.channels > 1) apply_softmax(probabilities_);
  return probabilities_;
}

}  // namespace npu
