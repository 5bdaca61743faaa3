#include "runtime/accelerator/access.h"

#include <fmt/core.h>

#include "runtime/accelerator/parameters.h"

namespace npu::accelerator {
namespace {

class Tag {
 public:
  Tag& add(std::int64_t number) {
    value_ = (value_ ^ static_cast<std::uint64_t>(number)) * 0x9E3779B97F4A7C15U;
    value_ ^= value_ >> 29U;
    return *this;
  }

  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0x243F6A8885A308D3U;
};

class AccessList {
 public:
  AccessList(const Target& target, const Model& model) : target_(target), model_(model) {}

  void add_parameters(const Layer& layer, const Instruction& instruction, const Buffer& buffer,
                      bool writes) {
    const Interval channels = parameter_channels(layer, instruction.region);
    const std::uint64_t tag = Tag()
                                  .add(-1)
                                  .add(instruction.layer)
                                  .add(channels.first)
                                  .add(channels.end)
                                  .add(buffer.address)
                                  .value();
    add({{buffer.address, buffer.address + count_parameter_bytes(layer, channels)}, tag, writes});
  }

  void add_data(const std::optional<View>& view, const Buffer& buffer, bool writes) {
    if (!view) return;
    const int size = model_.tensors[view->tensor].bits / 8;
    if (buffer.ring > 0) {
      add_ring(*view, buffer, size, writes);
      return;
    }
    Tag tag = Tag().add(-2).add(view->tensor).add(view->offset).add(buffer.address);
    for (const Axis& axis : view->axes) {
      tag.add(axis.size).add(axis.stride);
      for (const int position : axis.table) tag.add(position);
    }
    add({{buffer.address, buffer.address + size * count_elements(view->shape())},
         tag.value(),
         writes});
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
      access.tag = Tag().add(view.tensor).add(first - address).value();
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
