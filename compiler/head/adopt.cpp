#include <algorithm>
#include <array>
#include <utility>

#include "compiler/head/recognize.h"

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

/// Whether the branch is a convolution's own result, so that each part can be one too.
bool is_plain(const Graph& graph, const HeadLayout::Branch& branch) {
  const Node& node = branch.convolution;
  return node.outputs[0] == branch.value && node.integer("group", 1) == 1 &&
         (!node.has_input(2) || graph.constant(node.inputs[2]) != nullptr);
}

Node gather_channels(Graph& graph, const std::string& name, const std::string& from,
                     const Shape& channels, const std::string& to) {
  return Node(name, "Gather", {from, graph.add_constant(to + "/channels", integer_array(channels))},
              {to})
      .set_integer("axis", 1);
}

/// A node that gives only some channels of the branch.
Node make_part(Graph& graph, const HeadLayout::Branch& branch, const std::vector<int>& channels,
               const std::string& suffix) {
  const std::string value = graph.add_value(
      branch.value + suffix, {1, std::ssize(channels), branch.shape[0], branch.shape[1]});
  Node node = branch.convolution;
  if (!is_plain(graph, branch))
    return gather_channels(graph, node.name, branch.value, {channels.begin(), channels.end()},
                           value);
  node.outputs = {value};
  if (graph.quantized.contains(branch.value))
    graph.quantized[value] = graph.quantized.at(branch.value);
  for (std::size_t i = 1; node.has_input(i); ++i) {
    node.inputs[i] = graph.add_constant(node.inputs[i] + suffix,
                                        select_rows(*graph.constant(node.inputs[i]), channels));
  }
  return node;
}

/// Puts the parts in the place of the branch's convolution, and joins them for its readers.
void replace_by_parts(Graph& graph, const HeadLayout::Branch& branch, std::vector<Node> nodes,
                      const std::vector<int>& channels) {
  Node concat(branch.value + "/Concat", "Concat", {},
              {graph.add_value(branch.value + "/joined", *graph.shape(branch.value))});
  for (const Node& part : nodes) concat.inputs.push_back(part.outputs[0]);
  Shape order(channels.size());
  for (std::size_t i = 0; i < channels.size(); ++i)
    order[channels[i]] = static_cast<std::int64_t>(i);
  nodes.push_back(concat.set_integer("axis", 1));
  nodes.push_back(
      gather_channels(graph, branch.value + "/Gather", concat.outputs[0], order, branch.value));
  const auto old = std::ranges::find(graph.nodes, branch.convolution.outputs, &Node::outputs);
  graph.nodes.insert(graph.nodes.erase(old), nodes.begin(), nodes.end());
}

/// Points the views at a source of their own, and returns the branch's channels that it holds.
std::vector<int> move_views(const std::vector<View*>& views, int source) {
  std::vector<int> channels;
  for (View* view : views) {
    const std::int64_t first = std::exchange(view->offset, std::ssize(channels));
    for (int i = 0; i < view->channels(); ++i) channels.push_back(static_cast<int>(first + i));
  }
  for (View* view : views) {
    view->tensor = source;
    view->axes[1].stride = static_cast<int>(channels.size());
    view->axes[0].stride = view->axes[1].stride * view->axes[1].size;
  }
  return channels;
}

/// A branch's views of boxes and extras, and then those of scores.
using Readers = std::array<std::vector<View*>, 2>;

void add_sources(Graph& graph, const HeadLayout::Branch& branch, Readers readers, bool are_sigmoids,
                 std::vector<FoundHead::Source>& sources) {
  std::vector<Node> parts;
  std::vector<int> all_channels;
  for (const bool are_scores : {false, true}) {
    std::vector<View*>& views = readers[are_scores ? 1 : 0];
    if (views.empty()) continue;
    std::ranges::sort(views, {}, &View::offset);
    const std::vector<int> channels = move_views(views, static_cast<int>(sources.size()));
    FoundHead::Source& source = sources.emplace_back(branch.value, are_scores && are_sigmoids);
    if (branch.parts.contains(channels)) {
      source.name = branch.parts.at(channels);
    } else if (std::ssize(channels) < branch.shape[2]) {
      parts.push_back(make_part(graph, branch, channels, are_scores ? "/scores" : "/boxes"));
      all_channels.insert(all_channels.end(), channels.begin(), channels.end());
      source.name = parts.back().outputs[0];
      if (!is_plain(graph, branch)) source.branch = branch.value;
    }
  }
  if (!parts.empty() && is_plain(graph, branch)) {
    replace_by_parts(graph, branch, parts, all_channels);
  } else {
    graph.nodes.insert(graph.nodes.end(), parts.begin(), parts.end());
  }
}

}  // namespace

FoundHead adopt_head(Graph& graph, const HeadProposal& proposal) {
  FoundHead found{.head = proposal.head, .reproduces_output = proposal.reproduces_output};
  auto* head = std::get_if<CellHead>(&found.head.recipe);
  if (head == nullptr) return found;
  const HeadLayout& layout = *proposal.layout;
  std::map<int, Readers> readers;
  for (CellHead::Level& level : head->levels) {
    readers[level.boxes.tensor][0].push_back(&level.boxes);
    if (level.extras) readers[level.extras->tensor][0].push_back(&*level.extras);
    if (level.objectness) readers[level.objectness->tensor][1].push_back(&*level.objectness);
    readers[level.classes.tensor][1].push_back(&level.classes);
  }
  for (const auto& [branch, views] : readers) {
    add_sources(graph, layout.branches[branch], views, head->scores != CellHead::Scores::kSoftmax,
                found.sources);
  }
  if (head->prototypes) {
    head->prototypes->tensor = static_cast<int>(found.sources.size());
    found.sources.push_back({layout.prototypes->name});
  }
  if (proposal.reproduces_output || !layout.is_cut) found.outputs = names_of(layout.outputs);
  return found;
}

}  // namespace npu
