// The layers that serve only a head's boxes, and so are needed only around cells that have a class.
#pragma once

#include <span>
#include <vector>

#include "runtime/devices/cpu/tiled_convolution.h"

namespace npu::cpu {

class BoxBranches {
 public:
  /// The model must outlive this object.
  explicit BoxBranches(const Model& model);

  /// The order in which to run the model's layers: the box branches come last, after the classes.
  [[nodiscard]] const std::vector<int>& order() const { return order_; }
  /// The place in order() of the first layer of a box branch.
  [[nodiscard]] int first() const { return first_; }

  /// Marks what cells with a score above `score` need, or everything for 0.
  void select(const Memory& memory, float score);

  /// The pixels of a layer's output that the last select() chose. Empty for a layer in no branch.
  [[nodiscard]] Marks wanted(int layer) const { return wanted_[layer]; }

 private:
  struct Stage {
    int layer;
    std::vector<std::uint8_t> mask;  ///< Marks the output pixels to compute.
  };
  struct Branch {
    const CellHead::Level* level;
    std::vector<Stage> stages;  ///< The last layer first.
  };

  const Model& model_;
  std::vector<Branch> branches_;
  std::vector<int> order_;
  int first_ = 0;
  std::vector<Marks> wanted_;
};

}  // namespace npu::cpu
