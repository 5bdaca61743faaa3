#include "runtime/accelerator/access.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "runtime/accelerator/tile.h"

namespace npu::accelerator {
namespace {

/// Mixes the numbers into a hash.
std::uint64_t make_tag(std::initializer_list<std::int64_t> numbers,
                       std::uint64_t tag = 0x243F6A8885A308D3U) {
  for (const std::int64_t number : numbers) {
    tag = (tag ^ static_cast<std::uint64_t>(number)) * 0x9E3779B97F4A7C15U;
    tag ^= tag >> 29U;
  }
  return tag;
}

class AccessList {
 public:
  AccessList(const Target& target, const Model& model) : target_(target), model_(model) {}

  void add_parameters(const Layer& layer, const Instruction& instruction, const Buffer& buffer,
                      bool writes) {
    const Interval channels = parameter_channels(layer, instruction.region);
    const std::uint64_t tag =
        make_tag({-1, instruction.layer, channels.first, channels.end, buffer.address});
    add({{buffer.address, buffer.address + count_parameter_bytes(layer, channels)}, tag, writes});
  }

  void add_data(const std::optional<View>& view, const Buffer& buffer, bool writes) {
    if (!view) return;
    const int size = model_.tensors[view->tensor].bits / 8;
    if (buffer.ring > 0) {
      add_ring(*view, buffer, size, writes);
      return;
    }
    std::uint64_t tag = make_tag({-2, view->tensor, view->offset, buffer.address});
    for (const Axis& axis : view->axes) {
      tag = make_tag({axis.size, axis.stride}, tag);
      for (const int position : axis.table) tag = make_tag({position}, tag);
    }
    add({{buffer.address, buffer.address + size * count_elements(view->shape())}, tag, writes});
  }

  std::vector<Access> accesses;

 private:
  void add_ring(const View& view, const Buffer& buffer, int size, bool writes) {
    Interval span = span_of(view);
    Access access{.writes = writes};
    // A write of some channels takes their whole rows, which hold nothing until the rest has come.
    if (writes && view.axes.size() > 1) {
      const std::int64_t row = model_.tensors[view.tensor].shape.back();
      access.first_channel = span.first % row;
      access.missing_channels = row - access.first_channel - view.channels();
      access.channels = view.channels();
      span = {span.first - access.first_channel, span.end + access.missing_channels};
      if (span.size() != view.rows() * row)
        throw Trap("writes rows into a ring that do not follow each other");
    }
    if (span.size() * size > buffer.ring || buffer.ring % size != 0)
      throw Trap("has an operand that does not fit its ring");
    for (std::int64_t first = span.first * size; first < span.end * size;) {
      const std::int64_t address = buffer.address + first % buffer.ring;
      const std::int64_t bytes =
          std::min(span.end * size - first, buffer.ring - first % buffer.ring);
      access.bytes = {address, address + bytes};
      access.tag = make_tag({view.tensor, first - address});
      add(access);
      first += bytes;
    }
  }

  void add(const Access& access) {
    if (access.bytes.end > target_.sram_bytes) {
      throw Trap(
          fmt::format("is out of range: it reaches address {}, and the on-chip memory has {} bytes",
                      access.bytes.end - 1, target_.sram_bytes));
    }
    if (access.bytes.size() > 0) accesses.push_back(access);
  }

  const Target& target_;
  const Model& model_;
};

}  // namespace

std::optional<View> transferred_view(const Model& model, const Instruction& instruction) {
  const Layer& layer = model.layers[instruction.layer];
  const Region& region = instruction.region;
  if (is_span(instruction))
    return View{
        tensor_of(model, instruction), region.start[0], {{static_cast<int>(region.size[0]), 1}}};
  return instruction.opcode == Opcode::kLoadTile
             ? crop_operand(model, layer, instruction.operand, region)
             : crop_output(model, layer, region);
}

std::vector<Access> list_accesses(const Target& target, const Model& model,
                                  const Instruction& instruction) {
  const Layer& layer = model.layers[instruction.layer];
  const std::vector<Buffer>& buffers = instruction.buffers;
  AccessList list(target, model);
  if (instruction.opcode == Opcode::kCompute) {
    const int operands = count_operands(layer);
    for (int i = 0; i < operands; ++i)
      list.add_data(crop_operand(model, layer, i, instruction.region), buffers[i], false);
    list.add_parameters(layer, instruction, buffers[operands], false);
    list.add_data(crop_output(model, layer, instruction.region), buffers.back(), true);
  } else if (instruction.opcode == Opcode::kLoadParameters) {
    list.add_parameters(layer, instruction, buffers[0], true);
  } else {
    list.add_data(transferred_view(model, instruction), buffers[0],
                  engine_of(model, instruction) == Engine::kLoad);
  }
  return std::move(list.accesses);
}

}  // namespace npu::accelerator
