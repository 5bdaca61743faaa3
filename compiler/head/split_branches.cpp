#include <algorithm>
#include <utility>

#include "compiler/head/head_layout.h"

namespace npu {
namespace {

Array select_rows(const Array& array, const std::vector<int>& rows) {
  Shape shape = array.shape;
  shape[0] = std::ssize(rows);
  Array selected(array.type, shape);
  const std::int64_t length = std::ssize(array.bytes) / array.shape[0];
  auto next = selected.bytes.begin();
  for (const int row : rows) next = std::copy_n(array.bytes.begin() + row * length, length, next);
  return selected;
}

/// Adds a node that gives only some channels of the branch, and returns its value.
std::string add_part(Graph& graph, const HeadLayout::Branch& branch,
                     const std::vector<int>& channels, const std::string& suffix) {
  if (branch.parts.contains(channels)) return branch.parts.at(channels);
  const std::string value = graph.add_value(
      branch.value + suffix, {1, std::ssize(channels), branch.shape[0], branch.shape[1]});
  Node node = branch.convolution;
  const bool is_plain = node.outputs[0] == branch.value && node.integer("group", 1) == 1 &&
                        (!node.has_input(2) || graph.constant(node.inputs[2]) != nullptr);
  if (is_plain) {
    node.outputs = {value};
    if (graph.quantized.contains(branch.value))
      graph.quantized[value] = graph.quantized.at(branch.value);
    for (std::size_t i = 1; node.has_input(i); ++i) {
      node.inputs[i] = graph.add_constant(node.inputs[i] + suffix,
                                          select_rows(*graph.constant(node.inputs[i]), channels));
    }
  } else {
    const Array indices = integer_array({channels.begin(), channels.end()});
    node = {node.name,
            "Gather",
            {branch.value, graph.add_constant(value + "/channels", indices)},
            {value}};
    node.set_integer("axis", 1);
  }
  graph.nodes.push_back(node);
  return value;
}

}  // namespace

FoundHead split_branches(Graph& graph, const HeadLayout& layout, GridHead head) {
  // The head's views, by branch and by whether they hold scores.
  std::map<std::pair<int, bool>, std::vector<View*>> readers;
  for (GridHead::Level& level : head.levels) {
    readers[{level.boxes.tensor, false}].push_back(&level.boxes);
    if (level.objectness) readers[{level.objectness->tensor, true}].push_back(&*level.objectness);
    readers[{level.classes.tensor, true}].push_back(&level.classes);
    if (level.extras) readers[{level.extras->tensor, false}].push_back(&*level.extras);
  }
  std::vector<FoundHead::Source> sources;
  for (const auto& [key, views] : readers) {
    const auto& [index, holds_scores] = key;
    const HeadLayout::Branch& branch = layout.branches[index];
    std::vector<int> channels;
    for (View* view : views) {
      const std::int64_t first = std::exchange(view->offset, std::ssize(channels));
      for (int i = 0; i < view->channels(); ++i) channels.push_back(static_cast<int>(first + i));
    }
    for (View* view : views) {
      view->tensor = static_cast<int>(sources.size());
      view->axes[1].stride = static_cast<int>(channels.size());
      view->axes[0].stride = view->axes[1].stride * view->axes[1].size;
    }
    const bool is_whole = std::ssize(channels) == branch.shape[2];
    sources.push_back({is_whole
                           ? branch.value
                           : add_part(graph, branch, channels, holds_scores ? "/scores" : "/boxes"),
                       holds_scores, is_whole ? "" : branch.value, channels});
  }
  return {head, sources};
}

}  // namespace npu
