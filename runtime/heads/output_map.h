// The output that a task's head reads.
#pragma once

#include <span>

#include "runtime/detections/annotation.h"
#include "runtime/heads/results.h"

namespace npu {

/// Turns logits into probabilities that sum to 1.
void apply_softmax(std::span<double> values);

class OutputMap {
 public:
  /// The model and the head must outlive this object. An output that is no map is one pixel.
  OutputMap(const Model& model, const TaskHead& head);

  /// Returns false where a host graph has given something other than what the binary states.
  bool read(const Results& results);

  [[nodiscard]] const MapLayout& layout() const { return layout_; }
  [[nodiscard]] float at(std::int64_t pixel, int channel = 0) const {
    return values_.as<float>()[layout_.at(pixel, channel)];
  }
  /// The first of a pixel's largest channels.
  [[nodiscard]] int best_channel(std::int64_t pixel) const;
  /// Of each channel of a pixel: the values themselves, or the softmax or sigmoid of logits. The
  /// next call overwrites them.
  std::span<const double> probabilities(std::int64_t pixel);

  /// From the map's pixels to those of the model's input.
  [[nodiscard]] const Mapping& to_input() const { return to_input_; }

 private:
  const Output& output_;
  bool gives_logits_;
  bool is_map_;
  MapLayout layout_;
  Mapping to_input_;
  Array values_;
  std::vector<double> probabilities_;
};

}  // namespace npu
