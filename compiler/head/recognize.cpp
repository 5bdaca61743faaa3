#include "compiler/head/recognize.h"

#include "compiler/head/grid_matchers.h"
#include "compiler/head/output_matchers.h"

namespace npu {

std::optional<FoundHead> recognize_head(Graph& graph, const Preprocessing& picture) {
  if (std::optional<FoundHead> grid = match_grid_head(graph, picture)) return grid;
  if (const std::optional<BoxList> list = match_box_list(graph)) return FoundHead{*list};
  if (const std::optional<Classifier> classifier = match_classifier(graph)) {
    return FoundHead{*classifier};
  }
  return std::nullopt;
}

}  // namespace npu
