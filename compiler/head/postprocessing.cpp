#include "compiler/head/recognize.h"

namespace npu {

Graph find_postprocessing(const Graph& whole, const Graph& fused,
                          const std::vector<FoundHead::Source>& sources) {
  std::set<std::string> known;
  for (const Node& node : fused.nodes) known.insert(node.outputs.begin(), node.outputs.end());
  std::map<std::string, std::vector<const FoundHead::Source*>> parts;
  for (const FoundHead::Source& source : sources) {
    if (!source.branch.empty() && !known.contains(source.branch))
      parts[source.branch].push_back(&source);
  }

  Graph result = whole;
  result.nodes.clear();
  for (const auto& [branch, own] : parts) {
    const Shape shape = *whole.shape(branch);
    Node concat(branch + "/Concat", "Concat", {}, {result.add_value(branch + "/joined", shape)});
    Shape order(shape[1]);
    std::int64_t next = 0;
    for (const FoundHead::Source* part : own) {
      concat.inputs.push_back(part->name);
      for (const int channel : part->channels) order[channel] = next++;
    }
    Node gather(branch + "/Gather", "Gather",
                {concat.outputs[0], result.add_constant(branch + "/order", integer_array(order))},
                {branch});
    result.nodes.insert(result.nodes.end(),
                        {concat.set_integer("axis", 1), gather.set_integer("axis", 1)});
    known.insert(branch);
  }
  for (const Node* node : whole.ancestors(names_of(whole.outputs), known))
    result.nodes.push_back(*node);
  return result;
}

}  // namespace npu
