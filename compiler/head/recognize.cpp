#include "compiler/head/recognize.h"

#include "compiler/head/output_matchers.h"
#include "compiler/head/picture.h"

namespace npu {

std::optional<FoundHead> recognize_head(Graph& graph) {
  const std::optional<Preprocessing> picture = find_picture_input(graph);
  if (!picture) return std::nullopt;
  if (std::optional<FoundHead> grid = match_grid_head(graph, *picture)) return grid;
  if (const std::optional<BoxList> list = match_box_list(graph)) return FoundHead{*list};
  if (const std::optional<Classifier> head = match_classifier(graph)) return FoundHead{*head};
  return std::nullopt;
}

}  // namespace npu
