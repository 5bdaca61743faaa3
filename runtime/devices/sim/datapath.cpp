#include "runtime/devices/sim/datapath.h"

#include <algorithm>
#include <cstring>

#include "runtime/accelerator/access.h"
#include "runtime/accelerator/tile.h"
#include "runtime/devices/cpu/arena.h"

namespace npu::sim {
namespace {

using accelerator::Buffer;
using accelerator::Instruction;
using accelerator::Opcode;

/// Calls `visit(index, position, count)` for each run of the view's elements that has no gaps.
template <typename Visit>
void for_each_run(View view, const Visit& visit) {
  int run = 1;
  while (!view.axes.empty() && view.axes.back().table.empty() &&
         (view.axes.back().size == 1 || view.axes.back().stride == run)) {
    run *= view.axes.back().size;
    view.axes.pop_back();
  }
  if (view.axes.empty()) view.axes.emplace_back();
  std::int64_t index = 0;
  for (std::int64_t row = 0, rows = view.rows(); row < rows; ++row) {
    const std::int64_t start = view.row_offset(row);
    for (int i = 0; i < view.channels(); ++i, index += run)
      visit(index, start + view.axes.back().at(i), run);
  }
}

/// Copies a view between an on-chip buffer and either its whole tensor or a gapless array.
struct Mover {
  std::uint8_t* memory;
  Buffer buffer;
  std::int64_t element_size;
  bool into_buffer;

  void move(const View& view, std::uint8_t* other, bool is_whole_tensor) const {
    for_each_run(view, [&](std::int64_t index, std::int64_t position, std::int64_t count) {
      std::uint8_t* outer = other + (is_whole_tensor ? position : index) * element_size;
      const std::int64_t offset =
          buffer.ring > 0 ? position * element_size % buffer.ring : index * element_size;
      const std::int64_t bytes = count * element_size;
      const std::int64_t before_wrap =
          buffer.ring > 0 ? std::min(bytes, buffer.ring - offset) : bytes;
      move_bytes(offset, outer, before_wrap);
      if (before_wrap < bytes) move_bytes(0, outer + before_wrap, bytes - before_wrap);
    });
  }

  void move_bytes(std::int64_t offset, std::uint8_t* outer, std::int64_t bytes) const {
    std::uint8_t* inner = memory + buffer.address + offset;
    std::memcpy(into_buffer ? inner : outer, into_buffer ? outer : inner, bytes);
  }
};

}  // namespace

Datapath::Datapath(const Model& model, const accelerator::Program& program, ThreadTeam& team)
    : model_(model),
      team_(team),
      instructions_(cpu::choose_instruction_set()),
      on_chip_(program.target.sram_bytes),
      outside_addresses_(model.tensors.size()),
      scratch_(team.threads()) {
  std::vector<bool> stays_on_chip(model.tensors.size());
  for (const Layer& layer : model.layers) stays_on_chip[layer.output] = true;
  for (const Instruction& instruction : program.instructions) {
    if (engine_of(model, instruction) == accelerator::Engine::kStore)
      stays_on_chip[tensor_of(model, instruction)] = false;
  }
  for (std::size_t i = 0; i < model.tensors.size(); ++i) {
    if (stays_on_chip[i]) continue;
    outside_addresses_[i] =
        outside_.emplace_back(model.tensors[i].size_in_bytes() + cpu::kReadSlack).data();
    std::ranges::copy(model.tensors[i].constant, outside_addresses_[i]);
  }
}

void Datapath::perform(const Instruction& instruction, std::uint8_t* copy) {
  const Layer& layer = model_.layers[instruction.layer];
  if (instruction.opcode == Opcode::kCompute) {
    compute(instruction, copy);
  } else if (instruction.opcode == Opcode::kLoadParameters) {
    accelerator::write_parameters(layer, parameter_channels(layer, instruction.region),
                                  on_chip_.data() + instruction.buffers[0].address);
  } else {
    transfer(instruction);
  }
}

void Datapath::transfer(const Instruction& instruction) {
  const std::optional<View> view = transferred_view(model_, instruction);
  if (!view) return;
  const bool loads = engine_of(model_, instruction) == accelerator::Engine::kLoad;
  Mover{on_chip_.data(), instruction.buffers[0], model_.tensors[view->tensor].bits / 8, loads}.move(
      *view, outside_addresses_[view->tensor], true);
}

void Datapath::compute(const Instruction& instruction, std::uint8_t* copy) {
  const Layer& layer = model_.layers[instruction.layer];
  const TileLayer tile(
      model_, layer, instruction.region,
      on_chip_.data() + instruction.buffers[accelerator::count_operands(layer)].address);
  operands_.resize(std::max(operands_.size(), tile.tensors.size()));
  std::vector<std::uint8_t*> addresses;
  for (std::size_t i = 0; i < tile.tensors.size(); ++i) {
    operands_[i].resize(std::max<std::size_t>(operands_[i].size(),
                                              tile.tensors[i].size_in_bytes() + cpu::kReadSlack));
    addresses.push_back(operands_[i].data());
  }
  for (std::size_t i = 0; i < tile.sources.size(); ++i) {
    const auto& [operand, view] = tile.sources[i];
    Mover{on_chip_.data(), instruction.buffers[operand], tile.tensors[i].bits / 8, false}.move(
        view, addresses[i], false);
  }

  const cpu::LayerWeights weights =
      cpu::pack_weights(tile.layer, tile.tensors, instructions_, cpu::Usage::kFewPixels);
  cpu::LayerJob(tile.layer, weights, {tile.tensors, addresses}, instructions_, scratch_)
      .run(team_, scratch_);

  const View output = crop_output(model_, layer, instruction.region);
  const int size = tile.tensors.back().bits / 8;
  Mover{on_chip_.data(), instruction.buffers.back(), size, true}.move(output, addresses.back(),
                                                                      false);
  if (copy != nullptr) Mover{addresses.back(), {}, size, false}.move(output, copy, true);
}

}  // namespace npu::sim
