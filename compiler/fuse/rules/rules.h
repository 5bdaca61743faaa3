// The one table that decides what runs on the device. docs/operators.md is made from it.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/fuse/builder.h"

namespace npu {

struct Rule {
  std::vector<std::string_view> kinds;  ///< ONNX operators, or kinds of clusters.
  std::string_view becomes;
  std::string_view limits;
  /// Throws Unsupported where the device cannot run the cluster. Partial results are discarded.
  void (*build)(Builder&, const Cluster&);
};

std::vector<Rule> convolution_rules();
std::vector<Rule> pooling_rules();
std::vector<Rule> arithmetic_rules();
std::vector<Rule> normalization_rules();
std::vector<Rule> layout_rules();
std::vector<Rule> resize_rules();

const std::vector<Rule>& all_rules();

void build_cluster(Builder& builder, const Cluster& cluster);

/// Counts an axis from 0, where ONNX also counts from the end.
inline int positive_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  require_for_device(axis >= -count && axis < count, "it names an axis that is not there");
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

/// The product of the sizes from `first` up to `end`.
inline std::int64_t count_between(const Shape& shape, std::ptrdiff_t first, std::ptrdiff_t end) {
  return count_elements({shape.begin() + first, shape.begin() + end});
}

}  // namespace npu
