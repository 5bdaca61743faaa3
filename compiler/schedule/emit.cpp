#include "compiler/schedule/emit.h"

#include <algorithm>
#include <utility>

#include "runtime/accelerator/tile.h"
#include "runtime/support/rounding.h"

namespace npu::accelerator {
namespace {

/// Writes a context whose tensors lie in rings. A whole tensor is a ring that never wraps.
class RingEmitter {
 public:
  RingEmitter(const Geometry& geometry, int first, int end)
      : geometry_(geometry), first_(first), end_(end) {}

  [[nodiscard]] bool is_loaded(int tensor) const {
    return geometry_.tensors[tensor].writer < first_;
  }

  /// Lines before `first_line` are never loaded.
  void add_ring(int tensor, std::int64_t bytes, int first_line) {
    if (!rings_.try_emplace(tensor, Buffer{std::ssize(code.blocks), bytes}).second) return;
    code.blocks.push_back({bytes, step, step, is_loaded(tensor),
                           !is_loaded(tensor) && geometry_.is_wanted_after(tensor, end_)});
    loaded_[tensor] = first_line;
  }

  Buffer load_parameters(int layer, const Region& region) {
    const std::int64_t bytes = count_parameter_bytes(
        geometry_.model.layers[layer], parameter_channels(geometry_.model.layers[layer], region));
    if (bytes == 0) return {ContextCode::kNoBlock};
    const Buffer buffer{std::ssize(code.blocks)};
    code.blocks.push_back({round_up(bytes, kBlockAlignment), step, step, true});
    code.instructions.push_back({Opcode::kLoadParameters, layer, 0, region, {buffer}});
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
      if (buffer.address != ContextCode::kNoBlock) code.blocks[buffer.address].last_step = step;
    }
    code.instructions.push_back(std::move(instruction));
  }

  /// Stores these lines of the layer's output, if it is needed after the context.
  void store(int layer, const Interval& lines) {
    const int tensor = geometry_.model.layers[layer].output;
    if (geometry_.is_wanted_after(tensor, end_))
      add_span(Opcode::kStoreSpan, layer, 0, tensor, lines);
  }

  ContextCode code;
  int step = 0;

 private:
  void add_span(Opcode opcode, int layer, int operand, int tensor, const Interval& lines) {
    const Interval span = geometry_.tensors[tensor].elements_of(lines);
    code.instructions.push_back(
        {opcode, layer, operand, {{span.first}, {span.size()}}, {rings_.at(tensor)}});
  }

  const Geometry& geometry_;
  int first_;
  int end_;
  std::map<int, Buffer> rings_;
  std::map<int, int> loaded_;  ///< The next line to load, by tensor.
};

/// Emits a step for each group of channels, which goes through the lines in parts.
void emit_whole_layer(const Geometry& geometry, int layer, int end,
                      const std::map<int, int>& first_lines, RingEmitter& emitter) {
  const LayerNeeds& needs = geometry.layers[layer];
  const int output = geometry.model.layers[layer].output;
  const TensorLines& lines = geometry.tensors[output];
  std::int64_t moved = geometry.is_wanted_after(output, end) ? lines.bytes() : 0;
  for (const OperandNeeds& operand : needs.operands) {
    const std::int64_t bytes = geometry.tensors[operand.tensor].bytes();
    if (emitter.is_loaded(operand.tensor)) moved = std::max(moved, bytes);
    emitter.add_ring(operand.tensor, round_up(bytes, kBlockAlignment),
                     first_lines.at(operand.tensor));
  }
  emitter.add_ring(output, round_up(lines.bytes(), kBlockAlignment), 0);
  const int parts = count_transfers(geometry, moved, lines.count);
  const std::int64_t channels = geometry.model.tensors[output].shape.back();
  for (std::int64_t channel = 0; channel < channels;
       channel += needs.group_channels, ++emitter.step) {
    const auto region_of = [&](const Interval& own) {
      Region region = geometry.region_of(layer, own);
      region.start.back() = channel;
      region.size.back() = std::min(needs.group_channels, channels - channel);
      return region;
    };
    const Buffer parameters = emitter.load_parameters(layer, region_of({0, lines.count}));
    for (int part = 0; part < parts; ++part) {
      const Interval own = {lines.count * part / parts, lines.count * (part + 1) / parts};
      for (int i = 0; i < std::ssize(needs.operands); ++i)
        emitter.load(layer, i, needs.operands[i].end[own.end]);
      emitter.compute(layer, region_of(own), parameters);
      if (channel + needs.group_channels >= channels) emitter.store(layer, own);
    }
  }
}

}  // namespace

ContextCode emit_whole_layers(const Geometry& geometry, int first, int end) {
  std::map<int, int> first_lines;
  for (int layer = first; layer < end; ++layer) {
    for (const OperandNeeds& operand : geometry.layers[layer].operands) {
      int& line = first_lines.try_emplace(operand.tensor, operand.first[0]).first->second;
      line = std::min(line, operand.first[0]);
    }
  }
  RingEmitter emitter(geometry, first, end);
  for (int layer = first; layer < end; ++layer)
    emit_whole_layer(geometry, layer, end, first_lines, emitter);
  return std::move(emitter.code);
}

ContextCode emit_bands(const Geometry& geometry, int first, int end, int bands) {
  BandPlan plan(geometry, end, bands);
  for (int layer = first; layer < end; ++layer) plan.grow();
  RingEmitter emitter(geometry, first, end);
  for (const auto& [tensor, ring] : plan.rings()) emitter.add_ring(tensor, ring.bytes, 0);
  std::map<int, Buffer> parameters;
  for (int band = 1; band <= bands; ++band) {
    for (int layer = first; layer < end; ++layer) {
      const std::vector<int>& made = plan.rings().at(geometry.model.layers[layer].output).made;
      const Interval own = {made[band - 1], made[band]};
      if (own.size() == 0) continue;
      if (!parameters.contains(layer))
        parameters[layer] = emitter.load_parameters(layer, geometry.region_of(layer, own));
      const std::vector<OperandNeeds>& operands = geometry.layers[layer].operands;
      for (int i = 0; i < std::ssize(operands); ++i) {
        const BandPlan::Ring& ring = plan.rings().at(operands[i].tensor);
        emitter.skip_to(operands[i].tensor, ring.kept[band - 1]);
        emitter.load(layer, i, ring.made[band]);
      }
      emitter.compute(layer, geometry.region_of(layer, own), parameters[layer]);
      emitter.store(layer, own);
    }
  }
  return std::move(emitter.code);
}

ContextCode emit_tiles(const Geometry& geometry, int index, const Tiling& tiling) {
  const Model& model = geometry.model;
  const Layer& layer = model.layers[index];
  const int operands = count_operands(layer);
  ContextCode code;
  std::vector<std::int64_t> first_blocks;
  for (const Tiling::Slots& slots : tiling.slots) {
    const bool is_output = &slots == &tiling.slots.back();
    first_blocks.push_back(std::ssize(code.blocks));
    code.blocks.insert(code.blocks.end(), slots.count, {slots.bytes, 0, 0, !is_output, is_output});
  }

  std::vector<int> turns(tiling.slots.size());
  std::vector<Buffer> buffers(tiling.slots.size(), {ContextCode::kNoBlock});
  const auto next_slot = [&](int part) {
    return buffers[part] = {first_blocks[part] + turns[part]++ % tiling.slots[part].count};
  };
  std::vector<std::optional<View>> held(operands);
  std::optional<Interval> held_channels;
  for (const Region& tile : list_tiles(model.tensors[layer.output].shape, tiling)) {
    if (tiling.slots[operands].bytes > 0 && held_channels != parameter_channels(layer, tile)) {
      held_channels = parameter_channels(layer, tile);
      code.instructions.push_back({Opcode::kLoadParameters, index, 0, tile, {next_slot(operands)}});
    }
    for (int operand = 0; operand < operands; ++operand) {
      const std::optional<View> view = crop_operand(model, layer, operand, tile);
      if (!view || view == held[operand]) continue;
      held[operand] = view;
      code.instructions.push_back({Opcode::kLoadTile, index, operand, tile, {next_slot(operand)}});
    }
    next_slot(operands + 1);
    code.instructions.push_back({Opcode::kCompute, index, 0, tile, buffers});
    code.instructions.push_back({Opcode::kStoreTile, index, 0, tile, {buffers.back()}});
  }
  return code;
}

}  // namespace npu::accelerator
