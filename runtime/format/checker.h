// What the parts of validate() share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runtime/format/model.h"

namespace npu {

template <typename T>
bool within(T value, std::type_identity_t<T> low, std::type_identity_t<T> high) {
  return value >= low && value <= high;
}

/// Tracks which tensors have been written, and builds the error messages.
class Checker {
 public:
  explicit Checker(const Model& model) : model_(model), written_(model.tensors.size()) {}

  /// Sets the start of each error message, as in "the layer "conv1" reads nothing".
  void set_subject(std::string subject) { subject_ = std::move(subject); }
  void require(bool condition, const char* complaint) const;

  [[nodiscard]] const Tensor& tensor(int index) const;
  void mark_written(int index);
  [[nodiscard]] bool all_written() const;

  void check_shape(const Shape& shape) const;
  /// Checks that the view stays inside its tensor.
  void check_bounds(const View& view) const;
  /// Checks the view's bounds, and that its tensor has been written.
  void check_read(const View& view) const;
  /// Checks that the views, put at `starts`, cover `shape` exactly once.
  void check_tiling(const Shape& shape, const std::vector<Shape>& starts,
                    const std::vector<View>& views) const;
  void check_thresholds(const Thresholds& thresholds) const;

 private:
  const Model& model_;
  std::vector<bool> written_;
  std::string subject_;
};

void check_layer(Checker& checker, const Layer& layer);

/// The model must have a head.
void check_head(Checker& checker, const Model& model);

}  // namespace npu
