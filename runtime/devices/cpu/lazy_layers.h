// The layers that a head of cells needs only around the cells that score, or not at all.
//
// One view of each level, its gate, tells which cells may score. The layers that lead only to the
// level's other views are lazy, and so are those that lead only to the model's own outputs.
#pragma once

#include <vector>

#include "runtime/arithmetic/memory.h"
#include "runtime/devices/cpu/pixel_mask.h"
#include "runtime/format/model.h"

namespace npu::cpu {

class LazyLayers {
 public:
  /// The model must outlive this object.
  explicit LazyLayers(const Model& model);

  /// The order in which to run the model's layers. The lazy ones come last.
  [[nodiscard]] const std::vector<int>& order() const { return order_; }
  /// The place in order() of the first lazy layer.
  [[nodiscard]] int first() const { return first_; }

  /// Marks what cells with a score above `score` need, or everything for 0.
  void select(const Memory& memory, float score);

  /// The pixels of a layer's output that the last select() chose. Empty unless the layer is lazy.
  [[nodiscard]] Marks wanted(int layer) const { return masks_[model_.layers[layer].output]; }

 private:
  const Model& model_;
  std::vector<int> order_;
  int first_ = 0;
  std::vector<std::vector<std::uint8_t>> masks_;  ///< By tensor.
  std::vector<std::uint8_t> cells_;               ///< Scratch for one level's cells.
};

}  // namespace npu::cpu
