// Which values are known when compiling, and which have at least a known shape.
#include "compiler/parse/graph_passes.h"

#include <algorithm>
#include <array>

namespace npu {
namespace {

/// The index of the first input whose values set the output's shape, if any. All later inputs count
/// too.
std::optional<std::size_t> first_shaping_input(const Node& node) {
  if (node.is_any({"NonZero", "NonMaxSuppression", "Unique", "If", "Loop", "Scan", "Range",
                   "ConstantOfShape", "StringNormalizer", "StringSplit", "ImageDecoder",
                   "BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix",
                   "SequenceMap", "Optional", "OptionalGetElement", "OptionalHasElement"})) {
    return 0;
  }
  if (node.is_any({"Reshape",      "Expand",    "Tile",     "Slice",           "Split",
                   "Squeeze",      "Unsqueeze", "Pad",      "Resize",          "Upsample",
                   "TopK",         "OneHot",    "Compress", "CenterCropPad",   "Col2Im",
                   "AffineGrid",   "DFT",       "STFT",     "SplitToSequence", "SequenceAt",
                   "SequenceErase"}) ||
      node.type.starts_with("Reduce")) {
    return 1;
  }
  if (node.is_any({"MaxUnpool", "SequenceInsert"})) return 2;
  return std::nullopt;
}

bool is_random(const Node& node) {
  const auto is_drawn = [&](const char* type) { return node.contains(type); };
  return std::ranges::any_of(std::array{"RandomNormal", "RandomNormalLike", "RandomUniform",
                                        "RandomUniformLike", "Bernoulli", "Multinomial"},
                             is_drawn) ||
         (node.is("Dropout") && node.has_input(2));
}

}  // namespace

Dependence trace_dependence(const Graph& graph, const std::map<std::string, Port>& inferred,
                            const std::set<std::string>& untried) {
  Dependence found{{}, untried};
  for (const auto& [name, array] : graph.constants) found.constant.insert(name);
  const auto is_constant = [&](const std::string& name) {
    return name.empty() || found.constant.contains(name);
  };
  const auto is_dynamic = [&](const std::string& name) { return found.dynamic.contains(name); };
  const auto is_sized = [&](const std::string& name) {
    const auto port = inferred.find(name);
    return port != inferred.end() && !port->second.shape.empty() &&
           std::ranges::min(port->second.shape) >= 0;
  };
  const auto shapes_by_data = [&](const Node& node, const std::vector<std::string>& reads) {
    if (!node.domain.empty()) return !std::ranges::all_of(node.outputs, is_sized);
    // Integer division of dummy data could divide by zero, which would fail the run.
    if (node.is_any({"Div", "Mod"}) && !is_constant(node.inputs[1])) {
      const auto port = inferred.find(node.outputs[0]);
      return port == inferred.end() || traits(port->second.type).kind != 'f';
    }
    const std::optional<std::size_t> first = first_shaping_input(node);
    return first && *first < reads.size() &&
           !std::all_of(reads.begin() + static_cast<std::ptrdiff_t>(*first), reads.end(),
                        is_constant);
  };

  for (const Node& node : graph.nodes) {
    const std::vector<std::string> reads = node.reads();
    const bool reads_dynamic = std::ranges::any_of(reads, is_dynamic);
    if (!reads_dynamic && !is_random(node) &&
        (node.is_any({"Shape", "Size"}) || std::ranges::all_of(reads, is_constant))) {
      found.constant.insert(node.outputs.begin(), node.outputs.end());
    } else if (reads_dynamic || shapes_by_data(node, reads)) {
      found.dynamic.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return found;
}

}  // namespace npu
