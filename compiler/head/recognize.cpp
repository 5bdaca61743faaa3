#include <algorithm>
#include <numeric>

#include "compiler/head/head_layout.h"
#include "compiler/head/picture.h"
#include "compiler/head/recognize.h"
#include "runtime/format/validate.h"

namespace npu {
namespace {

using Family = GridHead::Family;
using Form = GridHead::Form;

View branch_view(const HeadLayout& layout, int branch) {
  return dense_view(branch, layout.branches[branch].shape);
}

/// Every way of giving the roles to the branches that fits their channels, the same on each grid.
/// A YOLOv8 has boxes and classes; a YOLOX has objectness too.
std::vector<GridHead> guess_separate_branches(const HeadLayout& layout) {
  const std::size_t count = layout.grids[0].branches.size();
  if (count != 2 && count != 3) return {};
  std::vector<GridHead> guesses;
  std::vector<std::size_t> roles(count);
  std::iota(roles.begin(), roles.end(), 0);
  do {
    GridHead head{count == 2 ? Family::kYolov8 : Family::kYolox};
    for (const HeadLayout::Grid& grid : layout.grids) {
      if (grid.branches.size() != count) return {};
      const auto view = [&](int role) { return branch_view(layout, grid.branches[roles[role]]); };
      head.levels.push_back(
          {view(0), count == 3 ? std::optional(view(2)) : std::nullopt, view(1), grid.stride});
    }
    const auto fits = [&](const GridHead::Level& level) {
      const int boxes = level.boxes.channels();
      return level.classes.channels() == head.classes() &&
             (level.objectness ? boxes == 4 && level.objectness->channels() == 1
                               : boxes % 4 == 0 && boxes <= 4 * kMaxBins);
    };
    if (std::ranges::all_of(head.levels, fits)) guesses.push_back(head);
  } while (std::ranges::next_permutation(roles).found);
  return guesses;
}

/// A YOLOv8 with a third branch on each grid, for masks or for keypoints of either length.
std::vector<GridHead> guess_extras(const HeadLayout& layout,
                                   const std::optional<Port>& prototypes) {
  std::vector<GridHead> guesses;
  std::array<std::size_t, 3> roles = {0, 1, 2};
  do {
    GridHead head;
    for (const HeadLayout::Grid& grid : layout.grids) {
      if (grid.branches.size() != roles.size()) return {};
      const auto view = [&](int role) { return branch_view(layout, grid.branches[roles[role]]); };
      head.levels.push_back({view(0), std::nullopt, view(1), grid.stride, 0, 0, view(2)});
    }
    const auto fits = [&](const GridHead::Level& level) {
      return level.classes.channels() == head.classes() && level.extras &&
             level.extras->channels() == head.extras() && level.boxes.channels() % 4 == 0 &&
             level.boxes.channels() <= 4 * kMaxBins;
    };
    if (!std::ranges::all_of(head.levels, fits)) continue;
    if (prototypes && prototypes->shape[1] == head.extras()) guesses.push_back(head);
    for (head.keypoint_length = 2; !prototypes && head.keypoint_length <= 3;
         ++head.keypoint_length) {
      if (head.extras() % head.keypoint_length == 0) guesses.push_back(head);
    }
  } while (std::ranges::next_permutation(roles).found);
  return guesses;
}

/// A YOLOv5 has one branch a grid, with box, objectness and classes for each anchor. Where the
/// logits are 0, a box has its anchor's size.
std::optional<GridHead> guess_yolov5(const HeadLayout& layout, const Port& output,
                                     const DecoderProbe& probe) {
  if (output.shape.size() != 3 || output.shape[2] < 6) return std::nullopt;
  const auto length = static_cast<int>(output.shape[2]);
  GridHead head{Family::kYolov5};
  for (const HeadLayout::Grid& grid : layout.grids) {
    const View whole = branch_view(layout, grid.branches[0]);
    if (grid.branches.size() != 1 || whole.channels() % length != 0) return std::nullopt;
    for (int first = 0; first < whole.channels(); first += length) {
      const auto part = [&](int offset, int channels) {
        View view = whole;
        view.offset = first + offset;
        view.axes[2].size = channels;
        return view;
      };
      head.levels.push_back({part(0, 4), part(4, 1), part(5, length - 5), grid.stride});
    }
  }
  const std::optional<Array> rest = probe.output_for_zeros();
  if (!rest || rest->shape != head.output_shape()) return std::nullopt;
  std::int64_t cell = 0;
  for (GridHead::Level& level : head.levels) {
    level.anchor_width = static_cast<float>(rest->get(cell * length + 2));
    level.anchor_height = static_cast<float>(rest->get(cell * length + 3));
    cell += level.classes.rows();
  }
  return head;
}

/// The thresholds of a suppression inside the graph, wherever its nodes state them.
std::optional<Thresholds> find_built_in_thresholds(const Graph& graph) {
  const Shape& shape = graph.outputs[0].shape;
  const auto suppression = std::ranges::find(graph.nodes, "NonMaxSuppression", &Node::type);
  if (suppression == graph.nodes.end() || shape.size() != 3 || shape[1] < 1) return std::nullopt;
  const auto fraction = [&](const Node& node, std::size_t input) {
    const Array* array = node.has_input(input) ? graph.constant(node.inputs[input]) : nullptr;
    const double value = array != nullptr && array->size() == 1 ? array->get(0) : 0;
    return static_cast<float>(value > 0 && value <= 1 ? value : 0);
  };
  Thresholds thresholds{fraction(*suppression, 4), fraction(*suppression, 3),
                        static_cast<int>(shape[1])};
  for (const Node& node : graph.nodes) {
    if (node.is_any({"Greater", "GreaterOrEqual"})) {
      thresholds.score = std::max(thresholds.score, fraction(node, 1));
    }
  }
  return thresholds;
}

std::optional<GridHead> match_whole(const Graph& graph, const HeadLayout& layout,
                                    const std::optional<Port>& prototypes = {}) {
  if (graph.outputs.size() != 1) return std::nullopt;
  const DecoderProbe probe(graph, layout);
  for (const GridHead& head : guess_extras(layout, prototypes)) {
    if (probe.agrees_with(head)) return head;
  }
  if (prototypes) return std::nullopt;
  std::vector<GridHead> guesses = guess_separate_branches(layout);
  if (const auto head = guess_yolov5(layout, graph.outputs[0], probe)) guesses.push_back(*head);
  const std::optional<Thresholds> built_in = find_built_in_thresholds(graph);
  for (GridHead& head : guesses) {
    for (const Form form : {Form::kDecoded, Form::kRawBoxes, Form::kSuppressed}) {
      if (form == Form::kRawBoxes && head.family != Family::kYolox) continue;
      if (form == Form::kSuppressed && !built_in) continue;
      head.form = form;
      if (built_in) head.built_in = *built_in;
      if (probe.agrees_with(head)) return head;
    }
  }
  return std::nullopt;
}

double mean_bias(const Graph& graph, const HeadLayout::Branch& branch) {
  const Node& node = branch.convolution;
  const Array* bias = node.has_input(2) ? graph.constant(node.inputs[2]) : nullptr;
  if (bias == nullptr) return 0;
  const std::vector<float> values = to_floats(*bias);
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Matches a model whose decoding was cut off. With no nodes to compare with, only the usual shapes
/// count: several grids, each half the size of the last, and 16 bins. Where the channels leave a
/// choice, the classes are the branch with the lowest bias, as training starts them improbable.
std::optional<GridHead> match_cut(const Graph& graph, const HeadLayout& layout) {
  const auto is_not_halved = [](const HeadLayout::Grid& a, const HeadLayout::Grid& b) {
    return b.stride != 2 * a.stride;
  };
  if (!layout.is_cut || layout.grids.size() < 2 ||
      std::ranges::adjacent_find(layout.grids, is_not_halved) != layout.grids.end()) {
    return std::nullopt;
  }
  std::vector<GridHead> guesses = guess_separate_branches(layout);
  std::erase_if(guesses, [](const GridHead& head) {
    return head.family == Family::kYolov8 && head.levels[0].boxes.channels() != 4 * 16;
  });
  if (guesses.empty()) return std::nullopt;
  return std::ranges::min(guesses, {}, [&](const GridHead& head) {
    return mean_bias(graph, layout.branches[head.levels[0].classes.tensor]);
  });
}

/// Matches a segmentation model: one output has the cells, and the other the mask prototypes.
std::optional<FoundHead> match_masks(Graph& graph, const Preprocessing& picture) {
  const auto has_rank = [](std::size_t rank) {
    return [rank](const Port& port) { return port.shape.size() == rank && port.shape[0] == 1; };
  };
  const auto cells = std::ranges::find_if(graph.outputs, has_rank(3));
  const auto found = std::ranges::find_if(graph.outputs, has_rank(4));
  if (graph.outputs.size() != 2 || cells == graph.outputs.end() || found == graph.outputs.end() ||
      !graph.is_static_float(found->name))
    return std::nullopt;
  const Port& prototypes = *found;
  Graph detector = graph;
  detector.outputs = {*cells};
  detector.prune();
  const std::optional<HeadLayout> layout = find_head_layout(detector, picture);
  const std::optional<GridHead> head =
      layout ? match_whole(detector, *layout, prototypes) : std::nullopt;
  if (!layout || !head) return std::nullopt;
  FoundHead result = split_branches(graph, *layout, *head);
  const Shape& shape = prototypes.shape;
  std::get<GridHead>(result.head).prototypes =
      dense_view(static_cast<int>(result.sources.size()), {shape[2], shape[3], shape[1]});
  result.sources.push_back({prototypes.name});
  result.output = detector.outputs[0].name;
  return result;
}

/// Guesses at each YOLO family from the shapes of the last convolutions, and keeps the guess whose
/// decoder computes what the graph's own last nodes do.
std::optional<FoundHead> match_grid_head(Graph& graph, const Preprocessing& picture) {
  if (std::optional<FoundHead> masks = match_masks(graph, picture)) return masks;
  const std::optional<HeadLayout> layout = find_head_layout(graph, picture);
  if (!layout) return std::nullopt;
  const std::optional<GridHead> whole = match_whole(graph, *layout);
  const std::optional<GridHead> head = whole ? whole : match_cut(graph, *layout);
  if (!head) return std::nullopt;
  FoundHead found = split_branches(graph, *layout, *head);
  if (whole) found.output = graph.outputs[0].name;
  return found;
}

}  // namespace

std::optional<FoundHead> recognize_head(Graph& graph) {
  const std::optional<Preprocessing> picture = find_picture_input(graph);
  if (!picture) return std::nullopt;
  if (std::optional<FoundHead> grid = match_grid_head(graph, *picture)) return grid;
  if (const std::optional<BoxList> list = match_box_list(graph)) return FoundHead{*list};
  if (const std::optional<Classifier> head = match_classifier(graph)) return FoundHead{*head};
  return std::nullopt;
}

}  // namespace npu
