#include <fmt/core.h>

#include "runtime/accelerator/program.h"
#include "runtime/accelerator/tile.h"
#include "runtime/format/validate.h"

namespace npu::accelerator {
namespace {

bool lies_in(const Region& region, const Shape& shape) {
  if (region.start.size() != shape.size() || region.size.size() != shape.size()) return false;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (region.start[i] < 0 || region.size[i] < 1 || region.size[i] > shape[i] - region.start[i])
      return false;
  }
  return true;
}

/// What is wrong with an instruction, or null.
const char* find_fault(const Model& model, const Instruction& instruction) {
  const Layer& layer = model.layers[instruction.layer];
  if (instruction.operand < 0 || instruction.operand >= count_operands(layer))
    return "names an input that is not there";
  const Region& region = instruction.region;
  const Shape& shape =
      model.tensors[is_span(instruction) ? tensor_of(model, instruction) : layer.output].shape;
  if (!lies_in(region, is_span(instruction) ? Shape{count_elements(shape)} : shape))
    return "reaches outside its tensor";
  const std::int64_t unit = is_span(instruction) ? 1 : channel_unit(model, layer);
  if (region.start.back() % unit != 0 || region.size.back() % unit != 0)
    return "parts channels that belong together";

  const bool computes = instruction.opcode == Opcode::kCompute;
  if (std::ssize(instruction.buffers) != (computes ? count_operands(layer) + 2 : 1))
    return "has the wrong number of buffers";
  constexpr std::int64_t kFarthest = std::int64_t{1} << 40;
  for (const Buffer& buffer : instruction.buffers) {
    if (buffer.address < 0 || buffer.address > kFarthest || buffer.ring < 0 ||
        buffer.ring > kFarthest)
      return "has an address that is out of range";
  }
  if (!computes && (instruction.buffers[0].ring > 0) != is_span(instruction))
    return "has the wrong kind of buffer";
  if (computes && instruction.buffers[count_operands(layer)].ring > 0)
    return "has its parameters in a ring";
  return nullptr;
}

void check_contexts(const Model& model, const Program& program) {
  std::vector<bool> starts_context(model.layers.size() + 1);
  std::int64_t layer = 0;
  std::int64_t index = 0;
  for (const Context& context : program.contexts) {
    if (context.layers < 1 || context.layers > std::ssize(model.layers) - layer ||
        context.instructions < 0 ||
        context.instructions > std::ssize(program.instructions) - index) {
      throw InvalidModel("a context has layers or instructions that are not there");
    }
    for (const std::int64_t end = index + context.instructions; index < end; ++index) {
      const Instruction& instruction = program.instructions[index];
      const bool is_own = instruction.layer >= layer && instruction.layer < layer + context.layers;
      if (const char* fault =
              is_own ? find_fault(model, instruction) : "is for a layer of another context") {
        throw InvalidModel(fmt::format("instruction {} {}", index, fault));
      }
    }
    starts_context[layer += context.layers] = true;
  }
  if (layer != std::ssize(model.layers) || index != std::ssize(program.instructions))
    throw InvalidModel("a layer or an instruction is in no context");
  layer = 0;
  for (const Segment& segment : model.segments) {
    layer += segment.layers;
    if (layer > 0 && !starts_context[layer])
      throw InvalidModel("a context goes on past a turn of the host");
  }
}

}  // namespace

void check_program(const Model& model, const Program& program) {
  for (const TargetField& field : kTargetFields) {
    const std::int64_t value = program.target.*field.member;
    if (value < field.least || value > field.most)
      throw InvalidModel(fmt::format("its target's {} is out of range", field.key));
  }
  if (std::ssize(program.instructions) > kMaxInstructions)
    throw InvalidModel("it has more than 2^22 instructions");
  check_contexts(model, program);
}

}  // namespace npu::accelerator
