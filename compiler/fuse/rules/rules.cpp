#include "compiler/fuse/rules/rules.h"

#include <algorithm>

namespace npu {

const std::vector<Rule>& all_rules() {
  static const auto& table = *new auto([] {
    std::vector<Rule> rules;
    for (const auto list : {convolution_rules, pooling_rules, arithmetic_rules, normalization_rules,
                            resize_rules, layout_rules}) {
      std::ranges::copy(list(), std::back_inserter(rules));
    }
    return rules;
  }());
  return table;
}

void build_cluster(Builder& builder, const Cluster& cluster) {
  const auto rule = std::ranges::find_if(all_rules(), [&](const Rule& each) {
    return std::ranges::count(each.kinds, cluster.kind) > 0;
  });
  const std::vector<std::string> inputs = cluster.inputs(builder.graph);
  const auto is_dynamic = [&](const std::string& name) {
    return builder.graph.shape(name) == nullptr;
  };
  require_for_device(std::ranges::none_of(inputs, is_dynamic), "its shapes depend on the data");
  if (rule == all_rules().end())
    throw Unsupported("the device has no layer for " + cluster.core->type);
  require_for_device(!is_dynamic(cluster.output()), "its shapes depend on the data");
  require_for_device(!inputs.empty(), "it only hands a constant on");
  builder.start(cluster);
  rule->build(builder, cluster);
}

}  // namespace npu
