#include "compiler/head/recognize.h"

#include <algorithm>

#include "runtime/format/checker.h"
#include "runtime/format/validate.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// Whether an output may hold boxes: its last axis or the one before has four numbers or more.
bool may_hold_rows(const Port& port) {
  Shape shape = port.shape;
  while (shape.size() > 2 && std::abs(shape[0]) == 1) shape.erase(shape.begin());
  std::erase(shape, 1);
  return port.type != ElementType::kString &&
         (port.shape.empty() || (shape.size() == 2 && (shape[1] < 0 || shape[1] >= 4)));
}

void require_columns(const Graph& graph, const Preprocessing& picture, const Head& head) {
  Model sketch{.preprocessing = picture, .head = head};
  for (const Port& port : graph.outputs) sketch.outputs.push_back({port});
  try {
    Checker checker(sketch);
    check_head(checker, sketch);
    const RowHead& rows = *head.rows();
    for (const auto& field : {std::optional(rows.boxes), std::optional(rows.scores), rows.label,
                              rows.objectness, rows.keypoints}) {
      if (!field || field->row_length == 1) continue;
      const Shape& shape = graph.outputs[field->output].shape;
      const std::size_t back = field->is_transposed ? 2 : 1;
      checker.require(shape.size() < back || shape[shape.size() - back] < 0 ||
                          shape[shape.size() - back] == field->row_length,
                      "gives an output another number of columns than it has");
    }
  } catch (const InvalidModel& error) {
    throw Error(error.what(), "`npu inspect MODEL.onnx` lists the outputs, which count from 0.");
  }
}

}  // namespace

HeadProposals propose_heads(const Graph& graph, const Preprocessing& picture,
                            const HeadRequest& request) {
  const std::vector<Recipe>& recipes = request.stated ? *request.stated : families();
  HeadProposals proposals;
  const auto is_proven = [&] {
    const auto proven =
        std::ranges::find(proposals.heads, HeadProposal::Proof::kGraph, &HeadProposal::proof);
    if (proven == proposals.heads.end()) return false;
    proposals = {{*proven}};
    return true;
  };
  propose_cells(graph, picture, recipes, request.stated.has_value(), proposals);
  // Outputs that are a family's last convolutions, undecoded, hold no finished boxes.
  const bool is_undecoded = std::ranges::any_of(
      proposals.heads, [](const HeadProposal& each) { return each.layout->is_cut; });
  for (const Recipe& recipe : recipes) {
    if (is_proven()) break;
    const HeadProposal plain{recipe.head, recipe.thresholds, recipe.picture};
    if (recipe.head.task() != nullptr) {
      // Pairs of numbers beside the picture are known to ask for its size only in a detector.
      if (request.stated || picture.other_inputs.empty())
        propose_task(graph, picture, recipe, request, proposals);
    } else if (recipe.has_columns) {
      require_columns(graph, picture, recipe.head);
      proposals.heads.push_back(plain);
    } else if (recipe.head.rows() != nullptr && !is_undecoded &&
               std::ranges::any_of(graph.outputs, may_hold_rows)) {
      proposals.open_rows = plain;
    }
  }
  is_proven();
  std::ranges::stable_sort(proposals.heads, std::greater{}, &HeadProposal::proof);
  return proposals;
}

Graph find_postprocessing(const Graph& whole, const Graph& fused) {
  std::set<std::string> known;
  for (const Node& node : fused.nodes) known.insert(node.outputs.begin(), node.outputs.end());
  Graph result = whole;
  result.nodes.clear();
  for (const Node* node : whole.ancestors(names_of(whole.outputs), known))
    result.nodes.push_back(*node);
  return result;
}

}  // namespace npu
