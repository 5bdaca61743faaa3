#pragma once

#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/support/aligned_bytes.h"
#include "runtime/support/thread_team.h"

namespace npu::cpu {

/// A product of two tensors in two rounds of tasks: one packs the right tensor, one multiplies.
class MatrixJob {
 public:
  /// Packing pays only where the left tensor has several rows.
  static bool takes(const Layer& layer) {
    return std::holds_alternative<MatMul>(layer.operation) &&
           layer.inputs[0].axes[1].size >= kWidePixels / 2;
  }

  MatrixJob(const Layer& layer, const Memory& memory, const InstructionSet& instructions)
      : plan_{&layer,
              memory,
              {round_up(layer.inputs[0].channels(), 2),
               round_up(layer.inputs[1].axes[1].size, kBlockChannels)},
              kWideCentre - memory.tensors[layer.inputs[0].tensor].zero_point},
        kernels_(&instructions.plain),
        images_(layer.inputs[0].axes[0].size),
        blocks_(static_cast<int>(plan_.strides.channels / kBlockChannels)),
        packed_(plan_.block_size() * blocks_ * images_) {}

  void reserve(Scratch& scratch) const {
    scratch.reserve(kWidePixels * std::max(plan_.strides.window, plan_.strides.channels));
  }

  void run(ThreadTeam& team, std::span<Scratch> scratch) const {
    team.run(images_ * blocks_, [&](int task, int thread) {
      kernels_->pack_columns(plan_, packed_.data() + task * plan_.block_size(), scratch[thread],
                             task / blocks_, task % blocks_ * kBlockChannels);
    });
    const int tiles = divide_up(plan_.layer->inputs[0].axes[1].size, kWidePixels);
    team.run(images_ * tiles, [&](int task, int thread) {
      const int image = task / tiles;
      kernels_->multiply_rows(plan_, packed_.data() + plan_.block_size() * blocks_ * image,
                              scratch[thread], image, task % tiles * kWidePixels);
    });
  }

 private:
  MatrixPlan plan_;
  const PlainKernels* kernels_;
  int images_;
  int blocks_;
  AlignedBytes packed_;
};

}  // namespace npu::cpu
