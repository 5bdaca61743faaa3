#include <fmt/format.h>

#include "cli/commands.h"
#include "inspect/listing.h"
#include "media/own_files.h"
#include "runtime/accelerator/program.h"
#include "runtime/format/binary.h"
#include "runtime/support/files.h"
#include "runtime/support/json.h"

namespace npu::cli {
namespace {

using accelerator::Costs;
using accelerator::Profile;
using accelerator::Program;

Json summarize_costs(const Costs& costs, const accelerator::Target& target) {
  return {{"cycles", costs.cycles},
          {"macs", costs.macs},
          {"utilization", costs.utilization(target)},
          {"sram_peak_bytes", costs.sram_peak_bytes},
          {"dram_bytes", costs.dram_bytes},
          {"limit", costs.limit()}};
}

Json summarize_profile(const Model& model, const Program& program, const Profile& profile) {
  Json json = summarize_costs(profile.frame, program.target);
  json.update({{"fps", profile.frames_per_second(program.target)},
               {"simulated", true},
               {"target", program.target.name},
               {"compute_bound_cycles", profile.compute_bound},
               {"traffic_bound_cycles", profile.traffic_bound},
               {"contexts", Json::array()},
               {"layers", Json::array()}});
  std::size_t layer = 0;
  for (std::size_t i = 0; i < program.contexts.size(); ++i) {
    const accelerator::Context& context = program.contexts[i];
    json["contexts"]
        .emplace_back(summarize_costs(profile.contexts[i], program.target))
        .update({{"layers", context.layers},
                 {"way", describe_strategy(context)},
                 {"cut", context.cut}});
    for (const std::size_t end = layer + context.layers; layer < end; ++layer) {
      json["layers"]
          .emplace_back(summarize_costs(profile.layers[layer], program.target))
          .update({{"nodes", model.layers[layer].nodes}, {"context", i}});
    }
  }
  return json;
}

void print_profile(const Model& model, const Program& program, const Profile& profile,
                   Console& console) {
  const auto print_row = [&](const Costs& costs, const std::string& name) {
    console.print(fmt::format("{:11} {:6.1f}% {:12.0f} {:12.0f}  {:<8} {}", costs.cycles,
                              100 * costs.utilization(program.target),
                              static_cast<double>(costs.sram_peak_bytes) / 1024,
                              static_cast<double>(costs.dram_bytes) / 1024, costs.limit(), name));
  };
  console.print("     cycles MAC use  on chip KiB  traffic KiB  limit");
  std::size_t layer = 0;
  for (std::size_t i = 0; i < program.contexts.size(); ++i) {
    const accelerator::Context& context = program.contexts[i];
    print_row(profile.contexts[i], fmt::format("context {}, {}{}", i, describe_strategy(context),
                                               console.verbose ? ". Cut: " + context.cut : ""));
    for (const std::size_t end = layer + context.layers; layer < end; ++layer)
      print_row(profile.layers[layer], "  " + layer_name(model, model.layers[layer]));
  }
  print_row(profile.frame, "the frame");
  console.print(describe_frame(program, profile));
}

}  // namespace

ExitStatus profile_command(const RunArguments& arguments, Console& console) {
  const std::shared_ptr<const Model> model = load_binary(arguments.binary);
  const Program program = accelerator::read_program(*model);
  const Profile profile = profile_program(*model, program);
  if (!arguments.trace.empty()) {
    std::error_code ignored;
    if (std::filesystem::equivalent(arguments.trace, arguments.binary, ignored))
      throw Error("the trace would replace the binary", "Give --trace another name.");
    require_replaceable(arguments.trace, "--trace");
    write_file(arguments.trace, write_trace(*model, program, profile));
    console.inform(fmt::format("wrote {}, which Perfetto opens", arguments.trace.string()));
  }
  if (std::ranges::any_of(model->segments,
                          [](const Segment& segment) { return segment.host.has_value(); })) {
    console.warn("the binary has host nodes, whose time is not in these figures");
  }
  if (console.json) {
    console.print(to_text(summarize_profile(*model, program, profile)));
  } else {
    print_profile(*model, program, profile, console);
  }
  return kDone;
}

}  // namespace npu::cli
