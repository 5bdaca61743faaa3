#include "runtime/accelerator/program.h"

#include "runtime/accelerator/tile.h"

namespace npu::accelerator {

std::string_view engine_name(Engine engine) {
  constexpr std::array<std::string_view, kEngines> kNames = {"load", "store", "array", "vector"};
  return kNames[static_cast<int>(engine)];
}

std::string_view mnemonic(const Model& model, const Instruction& instruction) {
  constexpr auto kTransfers = std::to_array<std::string_view>(
      {"load.span", "load.tile", "load.parameters", "store.span", "store.tile"});
  return instruction.opcode == Opcode::kCompute
             ? kind_name(model.layers[instruction.layer].operation)
             : kTransfers[static_cast<int>(instruction.opcode)];
}

Engine engine_of(const Layer& layer) {
  const bool multiplies = std::holds_alternative<Convolution>(layer.operation) ||
                          std::holds_alternative<MatMul>(layer.operation);
  return multiplies ? Engine::kArray : Engine::kVector;
}

Engine engine_of(const Model& model, const Instruction& instruction) {
  if (instruction.opcode == Opcode::kCompute) return engine_of(model.layers[instruction.layer]);
  return instruction.opcode <= Opcode::kLoadParameters ? Engine::kLoad : Engine::kStore;
}

int tensor_of(const Model& model, const Instruction& instruction) {
  const Layer& layer = model.layers[instruction.layer];
  return instruction.opcode <= Opcode::kLoadTile ? operand_of(layer, instruction.operand).tensor
                                                 : layer.output;
}

}  // namespace npu::accelerator
