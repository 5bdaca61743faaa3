// Whether a model takes pictures, and how they are prepared for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "inspect/summary.h"

namespace npu {

/// Options that are not given come from the model's family.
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

}  // namespace npu
