// The accelerator's instructions, as docs/accelerator.md defines them.
#pragma once

#include <algorithm>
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
  for (int i = 0; i < kEngines; ++i) counts[i] = std::max(counts[i], least[i]);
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
  /// A ring buffer's size in bytes: an element lies at its byte offset in the tensor modulo this. 0
  /// for a buffer that holds just the operand, in its own order and without gaps.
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
  int operand = 0;  ///< For a load of data: the index of the layer's input, with any residual last.
  Region region;
  /// A transfer has one buffer. A computation has one for each input, then one for its parameters
  /// and one for its output.
  std::vector<Buffer> buffers;
  Counts waits{};  ///< It starts when so many instructions of each engine are done.
};

/// Layers whose tensors pass between them on chip. Contexts follow each other without a gap.
struct Context {
  int layers = 0;
  int instructions = 0;
  int bands = 1;    ///< 1 where each layer runs whole, and 0 for one layer in tiles.
  std::string cut;  ///< Why the scheduler ended the context here.
};

struct Program {
  Target target;
  std::vector<Context> contexts;
  std::vector<Instruction> instructions;  ///< Each engine runs its own in this order.
};

inline constexpr int kMaxInstructions = 1 << 22;

/// For example "load".
std::string_view engine_name(Engine engine);
/// For example "load.span" or "convolution".
std::string_view mnemonic(const Model& model, const Instruction& instruction);

Engine engine_of(const Layer& layer);
Engine engine_of(const Model& model, const Instruction& instruction);

inline bool is_span(const Instruction& instruction) {
  return instruction.opcode == Opcode::kLoadSpan || instruction.opcode == Opcode::kStoreSpan;
}

/// The tensor that a load of data reads, or that any other instruction's layer writes.
int tensor_of(const Model& model, const Instruction& instruction);

/// Throws InvalidModel unless each instruction is well formed for the model. Addresses and waits
/// are checked by the Machine.
void check_program(const Model& model, const Program& program);

inline constexpr int kScheduleVersion = 1;

ScheduleSection write_program(const Program& program);

/// Throws where the model has no schedule, or one that check_program() refuses.
Program read_program(const Model& model);

}  // namespace npu::accelerator
