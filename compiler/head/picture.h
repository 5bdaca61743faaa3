// Whether a model takes pictures, and how they are prepared for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

/// What is left out comes from the model's family.
struct PictureOptions {
  std::vector<float> mean;
  std::vector<float> deviation;
  std::optional<ColorOrder> color;
  std::optional<ResizeMode> resize;
  std::optional<ElementType> raw_type;
};

/// The size and layout, if the graph's only input is one picture of one or three channels.
std::optional<Preprocessing> find_picture_input(const Graph& graph);

/// Throws where options are given that the input cannot take.
std::optional<Preprocessing> choose_preprocessing(const Graph& graph, const Head* head,
                                                  const PictureOptions& options);

/// As "RGB, letterbox, (pixel - 0) / 255".
std::string describe(const Preprocessing& steps);

/// The words of --color and --resize, in the order of their enumerations.
const std::vector<std::string>& color_names();
const std::vector<std::string>& resize_names();

}  // namespace npu
