#include "compiler/fuse/fuse.h"

#include <algorithm>

#include "compiler/fuse/cluster.h"
#include "compiler/fuse/rules/rules.h"
#include "compiler/graph/export.h"

namespace npu {
namespace {

/// Goes through the segments in order, and fills the network in.
class Assembler {
 public:
  Assembler(const Graph& graph, Network& network, bool all_on_host)
      : graph_(graph),
        model_(network.model),
        builder_(graph, network),
        all_on_host_(all_on_host),
        clusters_(find_clusters(graph)),
        places_(all_on_host ? std::vector(clusters_.size(), Placement{"the precision is float"})
                            : partition(graph, clusters_)) {
    for (std::size_t i = 0; i < clusters_.size(); ++i) {
      last_segment_ = std::max(last_segment_, places_[i].segment);
      for (const std::string& name : clusters_[i].nodes.back()->outputs)
        writers_[name] = places_[i];
    }
  }

  void add_segments() {
    for (int segment = 0; segment <= last_segment_; ++segment) {
      model_.segments.emplace_back();
      for (std::size_t i = 0; i < clusters_.size(); ++i) {
        if (places_[i].segment != segment || places_[i].is_on_host()) continue;
        build_cluster(builder_, clusters_[i]);
        model_.device_macs += count_macs(graph_, *clusters_[i].core);
      }
    }
  }

  /// Points the head's views at the tensors that hold its sources.
  void add_head(const FoundHead& found) {
    Head& head = model_.head.emplace(found.head);
    auto* grid = std::get_if<CellHead>(&head.recipe);
    if (grid == nullptr) return;
    std::vector<View> sources;
    for (const FoundHead::Source& source : found.sources) {
      const std::string& name = source.name;
      const Shape shape = permuted(builder_.shape(name), channels_last(4));
      const View& view = sources.emplace_back(
          builder_.contiguous_operand(name, channels_last(4), {shape[1], shape[2], shape[3]}));
      builder_.plan(view.tensor).holds_scores = source.holds_scores && !all_on_host_;
      if (all_on_host_) builder_.plan(view.tensor).kind = TensorPlan::Kind::kExact;
    }
    const auto redirect = [&](View& view) {
      view = selected(sources[view.tensor], 2, index_range(view.offset, view.channels()));
    };
    for (CellHead::Level& level : grid->levels) {
      redirect(level.boxes);
      redirect(level.classes);
      if (level.objectness) redirect(*level.objectness);
      if (level.extras) redirect(*level.extras);
    }
    if (grid->prototypes) redirect(*grid->prototypes);
  }

  /// Keeps the nodes of `whole` that the head stands in for.
  void add_output_graph(const Graph& whole, const FoundHead& found) {
    OutputGraph& kept = model_.output_graph.emplace();
    std::set<std::string> starts;
    for (const FoundHead::Source& source : found.sources)
      starts.insert(source.branch.empty() ? source.name : source.branch);
    for (const std::string& name : starts) {
      kept.inputs.push_back(
          {{name, ElementType::kFloat32, *graph_.shape(name)}, builder_.concatenation(name)});
    }
    kept.host = {
        extract_onnx(whole, found.outputs, starts), {starts.begin(), starts.end()}, found.outputs};
  }

  void add_output(const Port& port, bool comes_from_head) {
    if (comes_from_head) {
      model_.outputs.push_back({port, Output::Source::kHead});
    } else if (is_made_on_device(port.name)) {
      model_.outputs.push_back({port, Output::Source::kDevice, builder_.concatenation(port.name)});
    } else {
      model_.outputs.push_back({port, Output::Source::kHost});
    }
  }

  /// Goes from the last segment to the first, since each gives only what later ones need.
  void add_host_graphs() {
    std::set<std::string> wanted;
    for (const Output& output : model_.outputs) {
      if (output.source == Output::Source::kHost) wanted.insert(output.port.name);
    }
    for (int segment = last_segment_; segment >= 0; --segment) {
      for (const Upload& upload : model_.segments[segment].uploads) wanted.insert(upload.name);
      for (const std::string& name : wanted) {
        if (!is_made_on_device(name) || writers_.at(name).segment != segment) continue;
        model_.segments[segment].downloads.push_back(
            {{name, ElementType::kFloat32, *graph_.shape(name)}, builder_.concatenation(name)});
      }
      if (const std::optional<HostGraph> host = make_host_graph(segment, wanted)) {
        wanted.insert(host->inputs.begin(), host->inputs.end());
        model_.segments[segment].host = host;
      }
    }
  }

 private:
  [[nodiscard]] bool is_made_on_device(const std::string& name) const {
    return writers_.contains(name) && !writers_.at(name).is_on_host();
  }

  /// Only arrays pass between graphs. A sequence is made again in each graph that reads it.
  [[nodiscard]] std::optional<HostGraph> make_host_graph(
      int segment, const std::set<std::string>& wanted) const {
    HostGraph host;
    std::set<std::string> earlier;
    for (const auto& [name, place] : writers_) {
      if (place.segment < segment && graph_.values.contains(name)) earlier.insert(name);
    }
    for (const std::string& name : wanted) {
      const auto writer = writers_.find(name);
      if (writer == writers_.end()
              ? segment == 0 && graph_.constant(name) != nullptr
              : writer->second.is_on_host() && writer->second.segment == segment) {
        host.outputs.push_back(name);
      }
    }
    if (host.outputs.empty()) return std::nullopt;
    host.onnx = extract_onnx(graph_, host.outputs, earlier);
    for (const Port& input : graph_.inputs) earlier.insert(input.name);
    std::set<std::string> read;
    for (const Node* node : graph_.ancestors(host.outputs, earlier)) {
      std::ranges::copy_if(node->reads(), std::inserter(read, read.end()),
                           [&](const std::string& name) { return earlier.contains(name); });
    }
    host.inputs.assign(read.begin(), read.end());
    for (std::size_t i = 0; i < clusters_.size(); ++i) {
      if (places_[i].segment != segment || !places_[i].is_on_host()) continue;
      for (const std::string& name : clusters_[i].node_names()) {
        if (std::ranges::count(host.nodes, name, &HostGraph::Node::name) > 0) continue;
        host.nodes.push_back({name, places_[i].host_reason});
      }
      host.macs += count_macs(graph_, *clusters_[i].core);
    }
    return host;
  }

  const Graph& graph_;
  Model& model_;
  Builder builder_;
  bool all_on_host_;
  std::vector<Cluster> clusters_;
  std::vector<Placement> places_;
  std::map<std::string, Placement> writers_;
  int last_segment_ = 0;
};

}  // namespace

Network fuse(Graph& graph, const std::optional<Preprocessing>& picture,
             const std::optional<FoundHead>& head, bool all_on_host) {
  const Graph whole = graph;
  const auto comes_from_head = [&](const Port& port) {
    return head && !all_on_host && std::ranges::count(head->outputs, port.name) > 0;
  };
  const bool has_output_graph =
      std::erase_if(graph.outputs, comes_from_head) > 0 && !head->reproduces_output;
  for (const FoundHead::Source& source : head ? head->sources : std::vector<FoundHead::Source>{}) {
    graph.outputs.push_back({source.name, ElementType::kFloat32, *graph.shape(source.name)});
  }
  graph.prune();
  if (!all_on_host) decompose(graph);

  Network network;
  network.model.inputs = graph.inputs;
  network.model.preprocessing = picture;
  Assembler assembler(graph, network, all_on_host);
  assembler.add_segments();
  if (head) assembler.add_head(*head);
  if (has_output_graph) assembler.add_output_graph(whole, *head);
  for (const Port& port : whole.outputs) assembler.add_output(port, comes_from_head(port));
  assembler.add_host_graphs();
  return network;
}

}  // namespace npu
