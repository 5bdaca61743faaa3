// Tries each family of cells on a model's last convolutions.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/head/decoder_probe.h"
#include "compiler/head/recognize.h"

namespace npu {
namespace {

using Form = CellHead::Form;
using Proof = HeadProposal::Proof;

/// No other head has four distributions of so many bins.
constexpr int kSignatureBins = 16;

/// The thresholds of a suppression inside the graph, wherever its nodes state them.
std::optional<Thresholds> find_built_in_thresholds(const Graph& graph, const HeadLayout& layout) {
  const auto suppression = std::ranges::find(graph.nodes, "NonMaxSuppression", &Node::type);
  if (suppression == graph.nodes.end()) return std::nullopt;
  const auto fraction = [&](const Node& node, std::size_t input) {
    const Array* array = node.has_input(input) ? graph.constant(node.inputs[input]) : nullptr;
    const double value = array != nullptr && array->size() == 1 ? array->get(0) : 0;
    return static_cast<float>(value > 0 && value <= 1 ? value : 0);
  };
  Thresholds thresholds{fraction(*suppression, 4), fraction(*suppression, 3)};
  if (const Shape& shape = layout.outputs[0].shape; shape.size() == 3 && shape[1] > 0)
    thresholds.max_detections = static_cast<int>(shape[1]);
  for (const Node& node : graph.nodes) {
    if (node.is_any({"Greater", "GreaterOrEqual"}))
      thresholds.score = std::max(thresholds.score, fraction(node, 1));
  }
  return thresholds;
}

/// Training starts the classes improbable, so theirs is the lowest bias.
double mean_class_bias(const Graph& graph, const HeadLayout& layout, const CellHead& head) {
  const View& view = head.levels[0].classes;
  const Node& node = layout.branches[view.tensor].convolution;
  const Array* bias = node.has_input(2) ? graph.constant(node.inputs[2]) : nullptr;
  if (bias == nullptr || bias->size() < view.offset + view.channels()) return 0;
  const std::vector<float> values = to_floats(*bias);
  const auto first = values.begin() + view.offset;
  return std::accumulate(first, first + view.channels(), 0.0) / view.channels();
}

/// Quantizers round even a decoder's constants: the bins' numbers, the cells' places and the
/// strides. This gives the graph with the halves that those were, or nothing where none has
/// changed.
std::optional<Graph> restore_constants(Graph graph, const HeadLayout& layout) {
  bool has_changed = false;
  for (const Node* node : graph.ancestors(names_of(layout.outputs), layout.values())) {
    for (const std::string& name : node->inputs) {
      const Array* array = graph.constant(name);
      if (array == nullptr || array->type != ElementType::kFloat32 || array->size() < 2) continue;
      const auto [low, high] = std::ranges::minmax(array->as<float>());
      const float half_step = std::max(-low, high) / 250;
      std::vector<float> values = to_floats(*array);
      for (float& value : values) value = std::round(2 * value) / 2;
      const auto is_near = [&](float a, float b) { return std::abs(a - b) <= half_step; };
      if (std::ranges::equal(values, array->as<float>()) ||
          !std::ranges::equal(values, array->as<float>(), is_near))
        continue;
      graph.constants[name] = std::make_shared<const Array>(float_array(array->shape, values));
      has_changed = true;
    }
  }
  return has_changed ? std::optional(std::move(graph)) : std::nullopt;
}

class LayoutMatcher {
 public:
  LayoutMatcher(const Graph& graph, const Preprocessing& picture, HeadLayout layout)
      : graph_(graph),
        picture_(picture),
        layout_(std::make_shared<const HeadLayout>(std::move(layout))),
        built_in_(find_built_in_thresholds(graph, *layout_)) {}

  /// Returns whether the graph has proved the recipe.
  bool propose(const Recipe& recipe, bool is_stated, HeadProposals& proposals) {
    std::vector<CellHead> heads = place_recipe(recipe, *layout_, picture_);
    if (!heads.empty() && layout_->grids.size() > 1 && layout_->grids.size() < 5 &&
        recipe.picture.resize == ResizeMode::kLetterbox)
      proposals.fits_yolo = true;
    std::ranges::stable_sort(
        heads, {}, [&](const CellHead& head) { return mean_class_bias(graph_, *layout_, head); });
    for (CellHead& head : heads) {
      const bool lacks_anchors = head.has_anchors() && head.levels[0].anchor == Size();
      if (lacks_anchors && (layout_->is_cut || !probe().measure_anchors(head))) {
        if (layout_->grids.size() > 1 && layout_->is_cut && recipe.usual_anchors.empty()) {
          proposals.hint = fmt::format(
              "Its end fits {}, but it does not hold its anchors: state them with --head "
              "FILE.json.",
              recipe.head.name);
        }
        continue;
      }
      HeadProposal proposal{
          {recipe.head.name, head}, recipe.thresholds, recipe.picture, Proof::kNone, layout_};
      layout_->is_cut ? judge_cut(proposal) : judge_whole(proposal);
      if (recipe.is_from_file) proposal.thresholds = recipe.thresholds;
      if (head.has_anchors() && recipe.anchors.empty() && layout_->is_cut) {
        proposal.caveat = fmt::format(
            "the model does not hold its anchors, so those that {} has for COCO are used. If it "
            "was trained with others, state them with --head FILE.json",
            recipe.head.name);
      }
      const bool may_be_cut = layout_->is_cut && layout_->grids.size() > 1;
      if (proposal.proof != Proof::kNone || may_be_cut || is_stated)
        proposals.heads.push_back(proposal);
      if (proposal.proof == Proof::kGraph) return true;
    }
    return false;
  }

 private:
  const DecoderProbe& probe() {
    return probe_ ? *probe_ : probe_.emplace(graph_, *layout_, picture_);
  }

  bool try_form(HeadProposal& proposal, Form form) {
    CellHead head = *proposal.head.cells();
    head.form = form;
    if (form == Form::kSuppressed) head.built_in = *built_in_;
    if (head.scores != CellHead::Scores::kSigmoid || !probe().is_reproduced_by(head)) return false;
    if (form == Form::kSuppressed) proposal.thresholds = head.built_in;
    proposal.head.recipe = head;
    return proposal.reproduces_output = true;
  }

  void judge_whole(HeadProposal& proposal) {
    if (try_form(proposal, Form::kDecoded) ||
        (built_in_ && try_form(proposal, Form::kSuppressed))) {
      proposal.proof = Proof::kGraph;
    } else if (probe().finds_objects_of(*proposal.head.cells())) {
      proposal.proof = Proof::kGraph;
      follow_selection(*proposal.head.cells(), proposal.thresholds);
    }
  }

  /// Sets the thresholds where the graph picks rows in a way that the decoder does not reproduce.
  void follow_selection(const CellHead& head, Thresholds& thresholds) {
    const auto has = [&](const char* type) {
      return std::ranges::any_of(graph_.nodes,
                                 [&](const Node& node) { return node.contains(type); });
    };
    // A head that is trained to give one box for an object only takes its best scores. Oriented
    // boxes are suppressed without ONNX's operator.
    if (has("TopK") && !has("NonMaxSuppression") && probe().keeps_duplicates(head))
      thresholds.iou = 1;
    if (built_in_ && built_in_->iou > 0) thresholds.iou = built_in_->iou;
    if (built_in_) thresholds.score = std::max(thresholds.score, built_in_->score);
  }

  void judge_cut(HeadProposal& proposal) {
    const CellHead head = *proposal.head.cells();
    const bool has_bins = head.levels[0].boxes.channels() == 4 * kSignatureBins &&
                          head.extras == CellHead::Extras::kNone && layout_->grids.size() > 1;
    if (has_bins ||
        (head.coding == CellHead::Coding::kOffsets && try_form(proposal, Form::kRawBoxes)))
      proposal.proof = Proof::kSignature;
  }

  const Graph& graph_;
  const Preprocessing& picture_;
  std::shared_ptr<const HeadLayout> layout_;
  std::optional<Thresholds> built_in_;
  std::optional<DecoderProbe> probe_;
};

}  // namespace

void propose_cells(const Graph& graph, const Preprocessing& picture,
                   const std::vector<Recipe>& recipes, bool are_stated, HeadProposals& proposals) {
  const auto proves_any = [&](const Graph& source, const HeadLayout& layout, bool takes_word) {
    LayoutMatcher matcher(source, picture, layout);
    return std::ranges::any_of(recipes, [&](const Recipe& recipe) {
      return recipe.head.cells() != nullptr && matcher.propose(recipe, takes_word, proposals);
    });
  };
  for (const HeadLayout& layout : find_head_layouts(graph)) {
    if (proves_any(graph, layout, are_stated)) return;
    const std::optional<Graph> restored =
        layout.is_cut ? std::nullopt : restore_constants(graph, layout);
    if (restored && proves_any(*restored, layout, false)) return;
  }
}

}  // namespace npu
