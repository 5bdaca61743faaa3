// The accelerator's instructions, as docs/accelerator.md defines them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/accelerator/target.h"
#include "runtime/format/model.h"

namespace npu::accelerator {

enum class Engine : std::uint8_t { kLoad, kStore, kArray, kVector };
inline constexpr int kEngines = 4;

/// For each engine, a number of its instructions, from the start of the program.
using Counts = std::array<int, kEngines>;

inline void raise_counts(Counts& counts, const Counts& least) {
  for (int i = 0; i < kEngines; ++i) counts[i] = counts[i] < least[i] ? least[i] : counts[i];
}

/// A box of a layer's output, or a span of a tensor's elements.
struct Region {
  Shape start;
  Shape size;

  bool operator==(const Region&) const = default;
};

/// A place in on-chip memory.
struct Buffer {
  std::int64_t address = 0;
  /// In bytes. Element i of a tensor lies at its byte offset modulo this. Where it is 0, the buffer
  /// holds just the operand, in its own order and without gaps.
  std::int64_t ring = 0;
};

enum class Opcode : std::uint8_t {
  kLoadSpan,
  kLoadTile,
  kLoadParameters,
  kStoreSpan,
  kStoreTile,
  kCompute
};

struct Instruction {
  Opcode opcode = Opcode::kCompute;
  int layer = 0;
  int operand = 0;  ///< Of a load of data: which of the layer's inputs, with any residual last.
  Region region;
  /// A transfer has one. A computation has one for each input, then its parameters' and its
  /// output's.
  std::vector<Buffer> buffers;
  Counts waits{};  ///< It starts when so many instructions of each engine are done.
};

/// Layers whose tensors pass between them on chip. Contexts follow each other without a gap.
struct Context {
  int layers = 0;
  int instructions = 0;
  int bands = 1;    ///< 1 where each layer runs whole, and 0 for one layer in tiles.
  std::string cut;  ///< Why it ends where it does.
};

struct Program {
  Target target;
  std::vector<Context> contexts;
  std::vector<Instruction> instructions;  ///< Each engine runs its own in this order.
};

inline constexpr int kMaxInstructions = 1 << 22;

/// As "load".
std::string_view engine_name(Engine engine);
/// As "load.span" or "convolution".
std::string_view mnemonic(const Model& model, const Instruction& instruction);

Engine engine_of(const Layer& layer);
Engine engine_of(const Model& model, const Instruction& instruction);

inline bool is_span(const Instruction& instruction) {
  return instruction.opcode == Opcode::kLoadSpan || instruction.opcode == Opcode::kStoreSpan;
}

/// The tensor that a load of data reads, or that any other instruction's layer writes.
int tensor_of(const Model& model, const Instruction& instruction);

}  // namespace npu::accelerator
