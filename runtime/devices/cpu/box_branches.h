// The layers that serve only a head's boxes, and so are needed only around cells that have a class.
#pragma once

#include <span>
#include <vector>

#include "runtime/devices/cpu/layer_job.h"

namespace npu::cpu {

class BoxBranches {
 public:
  /// The model must outlive this object.
  explicit BoxBranches(const Model& model);

  /// The order in which to run the model's layers: the box branches come last, after the classes.
  [[nodiscard]] const std::vector<int>& order() const { return order_; }
  /// The place in order() of the first layer of a box branch.
  [[nodiscard]] int first() const { return first_; }

  /// Has the branches' jobs compute what cells with a score above `score` need, or everything for
  /// 0.
  void select(const Memory& memory, float score, std::span<LayerJob> jobs);

  /// The share of a layer's pixels that the last select() chose.
  [[nodiscard]] double share(int layer) const;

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
  bool is_sparse_ = false;
};

}  // namespace npu::cpu
