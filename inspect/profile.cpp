#include "inspect/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "runtime/accelerator/machine.h"
#include "runtime/accelerator/tile.h"

namespace npu::accelerator {
namespace {

void add_costs(const Costs& part, Costs& sum) {
  sum = {sum.cycles + part.cycles,
         sum.array_cycles + part.array_cycles,
         sum.vector_cycles + part.vector_cycles,
         sum.macs + part.macs,
         sum.dram_bytes + part.dram_bytes,
         std::max(sum.sram_peak_bytes, part.sram_peak_bytes)};
}

/// Bytes are live from when their writer starts until their last user ends.
void run_and_watch_memory(const Model& model, const Program& program, Profile& profile) {
  std::map<std::int64_t, std::int64_t> changes;
  Machine machine(model, program, [&](std::int64_t bytes, const Counts& first, const Counts& last) {
    Interval live;
    for (int engine = 0; engine < kEngines; ++engine) {
      if (first[engine] > 0)
        live.first = machine.times()[machine.index_of(engine, first[engine])].first;
      if (last[engine] > 0)
        live.end = std::max(live.end, machine.times()[machine.index_of(engine, last[engine])].end);
    }
    changes[live.first] += bytes;
    changes[live.end] -= bytes;
  });
  machine.run_dry();
  profile.times = machine.times();
  std::int64_t live = 0;
  for (const auto& [cycle, change] : changes)
    profile.live_bytes.emplace_back(cycle, live += change);
}

std::int64_t find_peak(const Profile& profile, const Interval& time) {
  auto next = std::ranges::upper_bound(profile.live_bytes, time.first, {},
                                       &std::pair<std::int64_t, std::int64_t>::first);
  std::int64_t peak = next == profile.live_bytes.begin() ? 0 : std::prev(next)->second;
  for (; next != profile.live_bytes.end() && next->first < time.end; ++next)
    peak = std::max(peak, next->second);
  return peak;
}

void attribute_to_layers(const Model& model, const Program& program, Profile& profile) {
  std::multimap<std::int64_t, const Instruction*> by_end;
  std::int64_t last = 0;
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& instruction = program.instructions[i];
    profile.layers[instruction.layer].dram_bytes += count_moved_bytes(model, instruction);
    if (instruction.opcode == Opcode::kCompute) by_end.emplace(profile.times[i].end, &instruction);
    last = std::max(last, profile.times[i].end);
  }
  std::int64_t given = 0;
  for (const auto& [end, instruction] : by_end) {
    const Interval own = {given, instruction == by_end.rbegin()->second ? last : end};
    const Work work = count_work(program.target, model, model.layers[instruction->layer],
                                 instruction->region.size);
    const std::int64_t busy =
        std::min(own.size(), work.cycles() + program.target.instruction_start_cycles);
    const bool is_array = work.array >= work.vector;
    add_costs({own.size(), is_array ? busy : 0, is_array ? 0 : busy, 0, 0, find_peak(profile, own)},
              profile.layers[instruction->layer]);
    given = own.end;
  }
}

void find_bounds(const Model& model, const Target& target, Profile& profile) {
  std::array<std::int64_t, kEngines> busy{};
  std::set<int> written;
  std::map<int, std::int64_t> moved;
  std::int64_t bytes = 0;
  for (const Layer& layer : model.layers) {
    const Shape& shape = model.tensors[layer.output].shape;
    busy[static_cast<int>(engine_of(layer))] += count_work(target, model, layer, shape).cycles();
    bytes += count_parameter_bytes(layer, {0, shape.back()});
    written.insert(layer.output);
    for (int operand = 0; operand < count_operands(layer); ++operand) {
      const View& view = operand_of(layer, operand);
      const std::int64_t read = std::min(span_of(view).size(), count_elements(view.shape())) *
                                (model.tensors[view.tensor].bits / 8);
      if (!written.contains(view.tensor)) moved[view.tensor] = std::max(moved[view.tensor], read);
    }
  }
  for (const int tensor : leaving_tensors(model)) {
    if (written.contains(tensor)) moved[tensor] = model.tensors[tensor].size_in_bytes();
  }
  for (const auto& [tensor, own] : moved) bytes += own;
  profile.compute_bound = std::ranges::max(busy);
  profile.traffic_bound = count_bus_cycles(target, bytes);
}

}  // namespace

std::string_view Costs::limit() const {
  if (cycles - array_cycles - vector_cycles > std::max(array_cycles, vector_cycles))
    return "traffic";
  return array_cycles > vector_cycles ? "array" : "vector";
}

double Costs::utilization(const Target& target) const {
  return cycles == 0 ? 0
                     : static_cast<double>(macs) / static_cast<double>(cycles) /
                           static_cast<double>(target.peak_macs());
}

double Profile::frames_per_second(const Target& target) const {
  return frame.cycles == 0
             ? 0
             : static_cast<double>(target.clock_hz) / static_cast<double>(frame.cycles);
}

Profile profile_program(const Model& model, const Program& program) {
  Profile profile;
  profile.layers.resize(model.layers.size());
  run_and_watch_memory(model, program, profile);
  attribute_to_layers(model, program, profile);
  find_bounds(model, program.target, profile);
  std::size_t layer = 0;
  for (const Context& context : program.contexts) {
    Costs& own = profile.contexts.emplace_back();
    for (const std::size_t end = layer + context.layers; layer < end; ++layer) {
      profile.layers[layer].macs = count_macs(model, model.layers[layer]);
      add_costs(profile.layers[layer], own);
    }
    add_costs(own, profile.frame);
  }
  // A layer may do more MACs than its node, and those do not count as use of the array.
  profile.frame.macs = model.device_macs;
  return profile;
}

std::string describe_strategy(const Context& context) {
  return context.bands > 1    ? fmt::format("in {} bands", context.bands)
         : context.bands == 1 ? "whole"
                              : "in tiles";
}

}  // namespace npu::accelerator
