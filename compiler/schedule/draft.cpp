#include "compiler/schedule/draft.h"

#include <algorithm>
#include <utility>

#include "runtime/accelerator/parameters.h"
#include "runtime/support/rounding.h"

namespace npu::accelerator {
namespace {

/// Writes a context whose tensors lie in rings. A whole tensor is a ring that never wraps.
class RingDrafter {
 public:
  RingDrafter(const Geometry& geometry, int first, int end)
      : geometry_(geometry), first_(first), end_(end) {}

  [[nodiscard]] bool is_loaded(int tensor) const {
    return geometry_.tensors[tensor].writer < first_;
  }

  /// Lines before `first_line` are never loaded.
  void add_ring(int tensor, std::int64_t bytes, int first_line) {
    if (!rings_.try_emplace(tensor, Buffer{std::ssize(draft.blocks), bytes}).second) return;
    draft.blocks.push_back({bytes, step, step, is_loaded(tensor),
                            !is_loaded(tensor) && geometry_.is_wanted_after(tensor, end_)});
    loaded_[tensor] = first_line;
  }

  Buffer load_parameters(int layer, const Region& region) {
    const std::int64_t bytes = count_parameter_bytes(
        geometry_.model.layers[layer], parameter_channels(geometry_.model.layers[layer], region));
    if (bytes == 0) return {Draft::kNoBlock};
    const Buffer buffer{std::ssize(draft.blocks)};
    draft.blocks.push_back({round_up(bytes, kBlockAlignment), step, step, true});
    draft.instructions.push_back({Opcode::kLoadParameters, layer, 0, region, {buffer}});
    return buffer;
  }

  /// Loads the operand's tensor up to this line, if it comes from outside.
  void load(int layer, int operand, int end) {
    const int tensor = geometry_.layers[layer].operands[operand].tensor;
    if (!is_loaded(tensor) || end <= loaded_.at(tensor)) return;
    add_span(Opcode::kLoadSpan, layer, operand, tensor,
             {std::exchange(loaded_.at(tensor), end), end});
  }

  void skip_to(int tensor, int line) { loaded_.at(tensor) = std::max(loaded_.at(tensor), line); }

  void compute(int layer, const Region& region, const Buffer& parameters) {
    Instruction instruction{Opcode::kCompute, layer, 0, region, {}};
    for (const OperandNeeds& operand : geometry_.layers[layer].operands)
      instruction.buffers.push_back(rings_.at(operand.tensor));
    instruction.buffers.insert(instruction.buffers.end(),
                               {parameters, rings_.at(geometry_.model.layers[layer].output)});
    for (const Buffer& buffer : instruction.buffers) {
      if (buffer.address != Draft::kNoBlock) draft.blocks[buffer.address].last_step = step;
    }
    draft.instructions.push_back(std::move(instruction));
  }

  /// If the layer's tensor is wanted outside.
  void store(int layer, const Interval& lines) {
    const int tensor = geometry_.model.layers[layer].output;
    if (geometry_.is_wanted_after(tensor, end_))
      add_span(Opcode::kStoreSpan, layer, 0, tensor, lines);
  }

  Draft draft;
  int step = 0;

 private:
  void add_span(Opcode opcode, int layer, int operand, int tensor, const Interval& lines) {
    const Interval span = geometry_.tensors[tensor].elements_of(lines);
    draft.instructions.push_back(
        {opcode, layer, operand, {{span.first}, {span.size()}}, {rings_.at(tensor)}});
  }

  const Geometry& geometry_;
  int first_;
  int end_;
  std::map<int, Buffer> rings_;
  std::map<int, int> loaded_;  ///< The next line of each tensor.
};

/// A step for each group of channels. Each goes through the lines in parts.
void draft_whole_layer(const Geometry& geometry, int layer, int end,
                       const std::map<int, int>& first_lines, RingDrafter& drafter) {
  const LayerNeeds& needs = geometry.layers[layer];
  const int output = geometry.model.layers[layer].output;
  const TensorLines& lines = geometry.tensors[output];
  std::int64_t moved = geometry.is_wanted_after(output, end) ? lines.bytes() : 0;
  for (const OperandNeeds& operand : needs.operands) {
    const std::int64_t bytes = geometry.tensors[operand.tensor].bytes();
    if (drafter.is_loaded(operand.tensor)) moved = std::max(moved, bytes);
    drafter.add_ring(operand.tensor, round_up(bytes, kBlockAlignment),
                     first_lines.at(operand.tensor));
  }
  drafter.add_ring(output, round_up(lines.bytes(), kBlockAlignment), 0);
  const int parts = count_transfers(geometry, moved, lines.count);
  const std::int64_t channels = geometry.model.tensors[output].shape.back();
  for (std::int64_t channel = 0; channel < channels;
       channel += needs.group_channels, ++drafter.step) {
    const auto region_of = [&](const Interval& own) {
      Region region = geometry.region_of(layer, own);
      region.start.back() = channel;
      region.size.back() = std::min(needs.group_channels, channels - channel);
      return region;
    };
    const Buffer parameters = drafter.load_parameters(layer, region_of({0, lines.count}));
    for (int part = 0; part < parts; ++part) {
      const Interval own = {lines.count * part / parts, lines.count * (part + 1) / parts};
      for (int i = 0; i < std::ssize(needs.operands); ++i)
        drafter.load(layer, i, needs.operands[i].end[own.end]);
      drafter.compute(layer, region_of(own), parameters);
      if (channel + needs.group_channels >= channels) drafter.store(layer, own);
    }
  }
}

}  // namespace

Draft draft_whole_layers(const Geometry& geometry, int first, int end) {
  std::map<int, int> first_lines;
  for (int layer = first; layer < end; ++layer) {
    for (const OperandNeeds& operand : geometry.layers[layer].operands) {
      int& line = first_lines.try_emplace(operand.tensor, operand.first[0]).first->second;
      line = std::min(line, operand.first[0]);
    }
  }
  RingDrafter drafter(geometry, first, end);
  for (int layer = first; layer < end; ++layer)
    draft_whole_layer(geometry, layer, end, first_lines, drafter);
  return std::move(drafter.draft);
}

Draft draft_bands(const Geometry& geometry, int first, int end, int bands) {
  BandPlan plan(geometry, end, bands);
  for (int layer = first; layer < end; ++layer) plan.grow();
  RingDrafter drafter(geometry, first, end);
  for (const auto& [tensor, ring] : plan.rings()) drafter.add_ring(tensor, ring.bytes, 0);
  std::map<int, Buffer> parameters;
  for (int band = 1; band <= bands; ++band) {
    for (int layer = first; layer < end; ++layer) {
      const std::vector<int>& made = plan.rings().at(geometry.model.layers[layer].output).made;
      const Interval own = {made[band - 1], made[band]};
      if (own.size() == 0) continue;
      if (!parameters.contains(layer))
        parameters[layer] = drafter.load_parameters(layer, geometry.region_of(layer, own));
      const std::vector<OperandNeeds>& operands = geometry.layers[layer].operands;
      for (int i = 0; i < std::ssize(operands); ++i) {
        const BandPlan::Ring& ring = plan.rings().at(operands[i].tensor);
        drafter.skip_to(operands[i].tensor, ring.kept[band - 1]);
        drafter.load(layer, i, ring.made[band]);
      }
      drafter.compute(layer, geometry.region_of(layer, own), parameters[layer]);
      drafter.store(layer, own);
    }
  }
  return std::move(drafter.draft);
}

Draft draft_tiles(const Geometry& geometry, int index, const Tiling& tiling) {
  const Model& model = geometry.model;
  const Layer& layer = model.layers[index];
  const int operands = count_operands(layer);
  Draft draft;
  std::vector<std::int64_t> first_blocks;
  for (const Tiling::Slots& slots : tiling.slots) {
    const bool is_output = &slots == &tiling.slots.back();
    first_blocks.push_back(std::ssize(draft.blocks));
    draft.blocks.insert(draft.blocks.end(), slots.count,
                        {slots.bytes, 0, 0, !is_output, is_output});
  }

  std::vector<int> turns(tiling.slots.size());
  std::vector<Buffer> buffers(tiling.slots.size(), {Draft::kNoBlock});
  const auto next_slot = [&](int part) {
    return buffers[part] = {first_blocks[part] + turns[part]++ % tiling.slots[part].count};
  };
  std::vector<std::optional<View>> held(operands);
  std::optional<Interval> held_channels;
  for (const Region& tile : list_tiles(model.tensors[layer.output].shape, tiling)) {
    if (tiling.slots[operands].bytes > 0 && held_channels != parameter_channels(layer, tile)) {
      held_channels = parameter_channels(layer, tile);
      draft.instructions.push_back(
          {Opcode::kLoadParameters, index, 0, tile, {next_slot(operands)}});
    }
    for (int operand = 0; operand < operands; ++operand) {
      const std::optional<View> view = crop_operand(model, layer, operand, tile);
      if (!view || view == held[operand]) continue;
      held[operand] = view;
      draft.instructions.push_back({Opcode::kLoadTile, index, operand, tile, {next_slot(operand)}});
    }
    next_slot(operands + 1);
    draft.instructions.push_back({Opcode::kCompute, index, 0, tile, buffers});
    draft.instructions.push_back({Opcode::kStoreTile, index, 0, tile, {buffers.back()}});
  }
  return draft;
}

}  // namespace npu::accelerator
