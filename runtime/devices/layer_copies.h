#pragma once

#include <vector>

#include "runtime/devices/device.h"

namespace npu {

/// Room for the outputs of a segment's layers, for a device that can show them to an observer only
/// afterwards.
class LayerCopies {
 public:
  /// The model must outlive this object.
  LayerCopies(const Model& model, int segment)
      : model_(model), layers_(layers_of(model, segment)), addresses_(model.tensors.size()) {
    for (std::int64_t i = layers_.first; i < layers_.end; ++i) {
      const int tensor = model.layers[i].output;
      addresses_[tensor] = copies_.emplace_back(model.tensors[tensor].size_in_bytes()).data();
    }
  }

  /// The copies' addresses, by tensor.
  [[nodiscard]] std::span<std::uint8_t* const> addresses() const { return addresses_; }

  void show(const TensorObserver& observer) const {
    for (std::int64_t i = layers_.first; i < layers_.end; ++i)
      observer(model_.layers[i].output, {model_.tensors, addresses_});
  }

 private:
  const Model& model_;
  Interval layers_;
  std::vector<std::vector<std::uint8_t>> copies_;
  std::vector<std::uint8_t*> addresses_;
};

}  // namespace npu
