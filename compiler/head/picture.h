// Whether a model takes pictures, and how they are prepared for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "inspect/summary.h"

namespace npu {

/// What is known of a model's preprocessing.
struct PictureOptions {
  std::vector<float> mean{};
  std::vector<float> deviation{};
  std::optional<ColorOrder> color{};
  std::optional<ResizeMode> resize{};
  std::optional<ElementType> raw_type{};
  std::optional<int> pad_value{};

  /// A mean alone implies a deviation of 1, and a deviation alone a mean of 0.
  [[nodiscard]] bool normalizes() const { return !mean.empty() || !deviation.empty(); }
  [[nodiscard]] bool says_anything() const { return normalizes() || color || resize || raw_type; }
  /// These options, with what they leave open taken from others.
  [[nodiscard]] PictureOptions or_else(const PictureOptions& others) const;

  static PictureOptions of(const Preprocessing& steps);
};

/// RGB from 0 to 1 in a letterbox.
PictureOptions ultralytics_picture();

/// The size and layout, if the graph's first input is one picture of one or three channels. Any
/// further inputs must be pairs of numbers, which are taken to ask for its size or its scale.
std::optional<Preprocessing> find_picture_input(const Graph& graph);

/// Makes the picture the first input, where the others are such pairs.
void put_picture_first(Graph& graph);

/// Completes the size and layout. `given` comes first, and must fit the input or an error is
/// thrown. `usual` counts as far as it fits. Where both are silent, it is RGB from 0 to 1,
/// stretched.
Preprocessing complete_preprocessing(Preprocessing steps, const PictureOptions& given,
                                     PictureOptions usual = {});

}  // namespace npu
