#include "inspect/listing.h"

#include <fmt/format.h>

#include <cmath>

#include "media/own_files.h"
#include "runtime/accelerator/tile.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu::accelerator {
namespace {

std::string spell_region(const Region& region) {
  std::vector<std::string> axes;
  axes.reserve(region.start.size());
  for (std::size_t i = 0; i < region.start.size(); ++i)
    axes.push_back(fmt::format("{}:{}", region.start[i], region.start[i] + region.size[i]));
  return "[" + join(axes, ",") + "]";
}

std::string spell_instruction(const Model& model, const Instruction& instruction) {
  const bool is_data = instruction.opcode == Opcode::kLoadTile || is_span(instruction);
  std::string text = fmt::format("{:<15} \"{}\" {}", mnemonic(model, instruction),
                                 is_data ? model.tensors[tensor_of(model, instruction)].name
                                         : layer_name(model, model.layers[instruction.layer]),
                                 spell_region(instruction.region));
  for (const Buffer& buffer : instruction.buffers) {
    text += fmt::format(" @{:#x}{}", buffer.address,
                        buffer.ring > 0 ? fmt::format("%{}", buffer.ring) : "");
  }
  for (int engine = 0; engine < kEngines; ++engine) {
    if (instruction.waits[engine] > 0)
      text += fmt::format(" wait {}.{}", engine_name(static_cast<Engine>(engine)),
                          instruction.waits[engine]);
  }
  return text;
}

}  // namespace

std::vector<std::string> describe_contexts(const Model& model, const Program& program) {
  std::vector<std::string> lines;
  int first = 0;
  for (const Context& context : program.contexts) {
    std::string layers = fmt::format("\"{}\"", layer_name(model, model.layers[first]));
    first += context.layers;
    if (context.layers > 1)
      layers = fmt::format("{} layers, {} to \"{}\"", context.layers, layers,
                           layer_name(model, model.layers[first - 1]));
    lines.push_back(fmt::format("context {}: {}, {}. Cut: {}", lines.size(), layers,
                                describe_strategy(context), context.cut));
  }
  return lines;
}

std::string describe_frame(const Program& program, const Profile& profile) {
  const Target& target = program.target;
  return fmt::format(
      "{} context{} on {}; simulated: {} cycles, {:.1f} frames a second, {:.1f}% of the array's "
      "peak, {:.2f} times the lower bound (compute {}, traffic {})",
      program.contexts.size(), program.contexts.size() == 1 ? "" : "s", target.name,
      profile.frame.cycles, profile.frames_per_second(target),
      100 * profile.frame.utilization(target),
      static_cast<double>(profile.frame.cycles) /
          static_cast<double>(std::max<std::int64_t>(profile.lower_bound(), 1)),
      profile.compute_bound, profile.traffic_bound);
}

void disassemble(const Model& model, const Program& program,
                 const std::function<void(const std::string&)>& print) {
  const std::vector<std::string> headings = describe_contexts(model, program);
  Counts counts{};
  int index = 0;
  for (std::size_t context = 0; context < headings.size(); ++context) {
    print(headings[context]);
    for (const int end = index + program.contexts[context].instructions; index < end; ++index) {
      const Engine engine = engine_of(model, program.instructions[index]);
      print(
          fmt::format("{:7}  {:<12} {}", index,
                      fmt::format("{}.{}", engine_name(engine), ++counts[static_cast<int>(engine)]),
                      spell_instruction(model, program.instructions[index])));
    }
  }
}

std::string write_trace(const Model& model, const Program& program, const Profile& profile) {
  const auto microseconds = [&](std::int64_t cycles) {
    return 1e6 * static_cast<double>(cycles) / static_cast<double>(program.target.clock_hz);
  };
  std::string text =
      fmt::format(R"({{"otherData":{{"origin":"{}"}},"displayTimeUnit":"ns","traceEvents":[)"
                  "\n",
                  kOwnFileMark);
  text += to_text({{"ph", "M"},
                   {"pid", 1},
                   {"name", "process_name"},
                   {"args", {{"name", program.target.name + " (simulated)"}}}});
  const auto add = [&](const Json& event) { text += ",\n" + to_text(event); };
  for (int engine = 0; engine < kEngines; ++engine) {
    add({{"ph", "M"},
         {"pid", 1},
         {"tid", engine + 1},
         {"name", "thread_name"},
         {"args", {{"name", engine_name(static_cast<Engine>(engine))}}}});
  }
  int index = 0;
  for (std::size_t context = 0; context < program.contexts.size(); ++context) {
    for (const int end = index + program.contexts[context].instructions; index < end; ++index) {
      const Instruction& instruction = program.instructions[index];
      const Interval& time = profile.times[index];
      // In whole nanoseconds, and a little short, so that the viewer's rounding makes none overlap.
      const double start = std::round(1e3 * microseconds(time.first));
      const double length = std::max(std::round(1e3 * microseconds(time.end)) - start - 1, 0.0);
      add({{"ph", "X"},
           {"pid", 1},
           {"tid", static_cast<int>(engine_of(model, instruction)) + 1},
           {"name", layer_name(model, model.layers[instruction.layer])},
           {"cat", mnemonic(model, instruction)},
           {"ts", start / 1e3},
           {"dur", length / 1e3},
           {"args",
            {{"instruction", index},
             {"context", context},
             {"region", spell_region(instruction.region)},
             {"cycles", time.size()},
             {"bytes", count_moved_bytes(model, instruction)}}}});
    }
  }
  for (const auto& [cycle, bytes] : profile.live_bytes)
    add({{"ph", "C"},
         {"pid", 1},
         {"name", "on-chip memory"},
         {"ts", microseconds(cycle)},
         {"args", {{"bytes", bytes}}}});
  return text + "\n]}\n";
}

}  // namespace npu::accelerator
