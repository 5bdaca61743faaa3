// The simulator's memories, and what each instruction does to their bytes.
#pragma once

#include "runtime/accelerator/program.h"
#include "runtime/devices/cpu/layer_job.h"
#include "runtime/support/aligned_bytes.h"

namespace npu::sim {

class Datapath {
 public:
  /// The model and the team must outlive the datapath.
  Datapath(const Model& model, const accelerator::Program& program, ThreadTeam& team);

  /// The external memory. It has only the tensors that are uploaded, constant or stored.
  [[nodiscard]] Memory outside() const { return {model_.tensors, outside_addresses_}; }

  /// The machine must have accepted the instruction. Unless `copy` is null, a computation also
  /// writes its region of the output there, as to the whole tensor.
  void perform(const accelerator::Instruction& instruction, std::uint8_t* copy);

 private:
  void transfer(const accelerator::Instruction& instruction);
  void compute(const accelerator::Instruction& instruction, std::uint8_t* copy);

  const Model& model_;
  ThreadTeam& team_;
  const cpu::InstructionSet& instructions_;
  std::vector<std::uint8_t> on_chip_;
  std::vector<AlignedBytes> outside_;
  std::vector<std::uint8_t*> outside_addresses_;
  /// An engine's operands, as they pass through it.
  std::vector<std::vector<std::uint8_t>> operands_;
  std::vector<Scratch> scratch_;
};

/// A region of a layer as a small layer of its own, between tensors that are just its operands.
struct TileLayer {
  /// `parameters` are the bytes in on-chip memory.
  TileLayer(const Model& model, const Layer& whole, const accelerator::Region& region,
            const std::uint8_t* parameters);

  /// For each tensor but the last, which is the output: the operand that it is, and which part.
  std::vector<std::pair<int, View>> sources;
  std::vector<Tensor> tensors;
  Layer layer;
};

}  // namespace npu::sim
