// Heads that read one of the model's outputs as a whole.
#include <fmt/core.h>

#include <algorithm>

#include "compiler/head/recognize.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

using Proof = HeadProposal::Proof;
using enum TaskHead::Task;

/// What lies between an output and the last layer with weights.
struct Tail {
  std::set<std::string> types;  ///< Of the nodes that change values.
  const Node* weighted = nullptr;

  [[nodiscard]] bool gives_probabilities() const {
    return types.contains("Softmax") || types.contains("Sigmoid") || types.contains("HardSigmoid");
  }
  [[nodiscard]] bool has_only(std::initializer_list<std::string_view> allowed) const {
    return std::ranges::all_of(
        types, [&](const std::string& type) { return std::ranges::count(allowed, type) > 0; });
  }
};

Tail trace_tail(const Graph& graph, const std::string& output) {
  const GraphIndex links(graph);
  const auto is_computed = [&](const std::string& name) { return graph.constant(name) == nullptr; };
  Tail tail;
  for (const Node* node = links.producer(output); node != nullptr;) {
    if (node->is_any({"Gemm", "MatMul", "Conv", "ConvTranspose"})) {
      tail.weighted = node;
      break;
    }
    const bool is_affine = node->is_any({"Add", "Sub", "Mul", "Div"}) &&
                           std::ranges::count_if(node->inputs, is_computed) == 1;
    if (!is_affine &&
        !node->is_any({"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Identity",
                       "Resize", "Upsample", "Cast", "Clip", "QuantizeLinear", "DequantizeLinear"}))
      tail.types.insert(node->type);
    if (tail.gives_probabilities() || node->is("ArgMax")) break;
    const auto input = std::ranges::find_if(node->inputs, is_computed);
    node = input == node->inputs.end() ? nullptr : links.producer(*input);
  }
  return tail;
}

/// Embeddings have lengths such as 128, 512 and 768, and sets of classes hardly ever do.
bool is_embedding(const Graph& graph, const Tail& tail, std::int64_t length,
                  const HeadRequest& request) {
  const bool has_names = !request.label_lines.empty() || graph.metadata.contains("names");
  if (tail.gives_probabilities() || tail.types.contains("LogSoftmax") || has_names || length < 32)
    return false;
  // SqueezeNet rectifies its classes before it pools them.
  const bool ends_in_logits =
      tail.has_only({"GlobalAveragePool", "ReduceMean", "AveragePool", "Relu"});
  return !ends_in_logits || (length >= 128 && length % 64 == 0);
}

bool is_classifier(const Graph& graph, const Tail& tail, std::int64_t length,
                   const HeadRequest& request) {
  if (tail.gives_probabilities()) return true;
  return length > 1 && tail.weighted != nullptr && !is_embedding(graph, tail, length, request) &&
         tail.has_only({"GlobalAveragePool", "ReduceMean", "AveragePool", "Relu", "LogSoftmax"});
}

/// A model that says what a pixel belongs to must see far around it, and so has some small map.
bool sees_context(const Graph& graph, const Preprocessing& picture) {
  constexpr std::int64_t kLeastStride = 8;
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    const Shape* shape = node.is("Conv") ? graph.shape(node.outputs[0]) : nullptr;
    return shape != nullptr && shape->size() == 4 &&
           (*shape)[3] * kLeastStride <= picture.width + kLeastStride - 1;
  });
}

/// Whether a map has the picture's proportions, at an eighth of its size or more.
bool covers(const MapLayout& map, const Preprocessing& picture) {
  const double across = 1.0 * map.width / picture.width;
  const double down = 1.0 * map.height / picture.height;
  return across >= 0.12 && across <= 1.01 && std::abs(across / down - 1) < 0.05;
}

/// One alphabet for each place of the blank that the count of characters allows. PaddleOCR's models
/// have a space after the characters of their files.
std::vector<std::vector<std::string>> list_alphabets(std::vector<std::string> characters,
                                                     int channels) {
  if (std::ssize(characters) == channels - 2) characters.emplace_back(" ");
  const bool names_blank = std::ssize(characters) == channels;
  if (!names_blank && std::ssize(characters) != channels - 1) return {};
  std::vector<std::string> first = characters;
  std::vector<std::string> last = characters;
  (names_blank ? first.front() : *first.emplace(first.begin())).clear();
  (names_blank ? last.back() : last.emplace_back()).clear();
  return {first, last};
}

class TaskMatcher {
 public:
  TaskMatcher(const Graph& graph, const Preprocessing& picture, const Recipe& recipe,
              const HeadRequest& request, HeadProposals& proposals)
      : graph_(graph),
        picture_(picture),
        recipe_(recipe),
        request_(request),
        proposals_(proposals),
        head_(*recipe.head.task()),
        shape_(graph.outputs[head_.output].shape),
        tail_(trace_tail(graph, graph.outputs[head_.output].name)) {
    head_.gives_logits = recipe.gives_logits.value_or(!tail_.gives_probabilities());
  }

  void propose() {
    // Further outputs of the same shape are those that only training needs.
    const auto is_alike = [&](const Port& port) { return port.shape == shape_; };
    if (!is_stated() && (head_.reads_map() ? !std::ranges::all_of(graph_.outputs, is_alike)
                                           : graph_.outputs.size() > 1))
      return;
    if (!head_.reads_map()) {
      propose_vector();
      return;
    }
    for (const bool channels_last : {head_.task == kText, head_.task != kText}) {
      head_.channels_last = recipe_.channels_last.value_or(channels_last);
      const std::optional<MapLayout> map = MapLayout::of(head_, shape_);
      if (map && (head_.task == kText ? propose_text(*map) : propose_map(*map))) return;
    }
  }

 private:
  [[nodiscard]] bool is_stated() const { return request_.stated.has_value(); }

  void add(Proof proof) {
    proposals_.heads.push_back(
        {{recipe_.head.name, head_}, recipe_.thresholds, recipe_.picture, proof});
  }

  void propose_vector() {
    const std::int64_t length = count_elements(shape_);
    const bool is_vector = graph_.is_static_float(graph_.outputs[head_.output].name) &&
                           length > 0 && (shape_.size() < 2 ? length == 1 : shape_[1] == length);
    const auto fits = head_.task == kClasses ? is_classifier : is_embedding;
    const auto has_weights = [&](const Node& node) { return count_macs(graph_, node) > 0; };
    if (is_stated() || (is_vector && std::ranges::any_of(graph_.nodes, has_weights) &&
                        fits(graph_, tail_, length, request_)))
      add(Proof::kGraph);
  }

  /// Returns whether the layout fits.
  bool propose_map(const MapLayout& map) {
    const bool is_chosen = tail_.types.contains("ArgMax");
    const bool takes_one = head_.task != kClassMap && head_.task != kHeatmaps;
    if (!(recipe_.channels_last || covers(map, picture_)) || (takes_one && map.channels > 1))
      return false;
    if (is_stated()) {
      add(Proof::kGraph);
    } else if (head_.task != kHeatmaps && takes_one == (map.channels == 1 && !is_chosen) &&
               sees_context(graph_, picture_)) {
      // Several sigmoids for a pixel are a picture's colours, or classes that may overlap.
      if (takes_one || !tail_.types.contains("Sigmoid"))
        add(is_chosen || (!takes_one && tail_.types.contains("Softmax")) ? Proof::kGraph
                                                                         : Proof::kNone);
    }
    return true;
  }

  bool propose_text(const MapLayout& line) {
    if (!is_stated() && (picture_.width < 2 * picture_.height || 2 * line.width > picture_.width))
      return false;
    if (!head_.alphabet.empty()) {
      if (std::ssize(head_.alphabet) == line.channels) add(Proof::kGraph);
      return !proposals_.heads.empty();
    }
    std::vector<std::string> characters = request_.label_lines;
    if (characters.empty() && graph_.metadata.contains("character"))
      characters = split_characters(graph_.metadata.at("character"));
    const auto alphabets = list_alphabets(characters, line.channels);
    for (const std::vector<std::string>& alphabet : alphabets) {
      head_.alphabet = alphabet;
      add(tail_.gives_probabilities() && alphabet[0].empty() ? Proof::kSignature : Proof::kNone);
    }
    if (alphabets.empty() && head_.channels_last) {
      proposals_.hint = fmt::format(
          "It seems to read text: give its {} characters with --labels FILE, one a line{}.",
          line.channels - 1,
          characters.empty() ? "" : fmt::format(", and not {}", characters.size()));
    }
    return !alphabets.empty();
  }

  const Graph& graph_;
  const Preprocessing& picture_;
  const Recipe& recipe_;
  const HeadRequest& request_;
  HeadProposals& proposals_;
  TaskHead head_;
  const Shape& shape_;
  Tail tail_;
};

}  // namespace

std::vector<std::string> split_characters(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.emplace_back(line);
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  std::ranges::replace(lines, "", " ");
  return lines;
}

void propose_task(const Graph& graph, const Preprocessing& picture, const Recipe& recipe,
                  const HeadRequest& request, HeadProposals& proposals) {
  if (recipe.head.task()->output < std::ssize(graph.outputs))
    TaskMatcher(graph, picture, recipe, request, proposals).propose();
}

}  // namespace npu
