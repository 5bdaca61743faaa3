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
    constexpr std::int64_t kLongest = kMaxConverted >> 32;
    return std::holds_alternative<MatMul>(layer.operation) &&
           layer.inputs[0].channels() <= kLongest &&
           layer.inputs[0].axes[1].size >= kWidePixels / 2;
  }

  MatrixJob(const Layer& layer, const Memory& memory, const InstructionSet& instructions)
      : plan_{&layer,
              memory,
              {round_up(layer.inputs[0].channels(), 2),
               round_up(layer.inputs[1].axes[1].size, kBlockChannels)},
              kWideCentre - memory.tensors[layer.inputs[0].tensor].zero_point,
              DoubleFactor::from(std::get<MatMul>(layer.operation).factor)},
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

/// The same two rounds for 8-bit tensors whose rows are long enough to be summed as they lie.
class ByteMatrixJob {
 public:
  static bool takes(const Layer& layer, const Memory& memory) {
    constexpr int kShortest = 96;
    constexpr int kLongest = 1 << 15;  // So many products can be summed in 32 bits.
    const auto has_bytes = [&](const View& view) { return memory.tensors[view.tensor].bits == 8; };
    return MatrixJob::takes(layer) && std::ranges::all_of(layer.inputs, has_bytes) &&
           layer.inputs[0].channels() >= kShortest && layer.inputs[0].channels() <= kLongest;
  }

  ByteMatrixJob(const Layer& layer, const Memory& memory, const InstructionSet& instructions)
      : layer_(&layer),
        memory_(memory),
        kernels_(&instructions.plain),
        depth_(round_up(layer.inputs[0].channels(), kDotLanes)),
        images_(layer.inputs[0].axes[0].size),
        blocks_(divide_up(layer.inputs[1].axes[1].size, kDotRows)),
        widened_(sizeof(std::int16_t) * kDotRows * depth_ * blocks_ * images_) {}

  void reserve(Scratch& scratch) const {
    scratch.reserve(kDotRows * std::max(depth_, std::ptrdiff_t{kDotRows} * blocks_));
  }

  void run(ThreadTeam& team, std::span<Scratch> scratch) const {
    auto* right = reinterpret_cast<std::int16_t*>(widened_.data());
    team.run(images_ * blocks_, [&](int task, int /*thread*/) {
      kernels_->widen_rows(memory_, layer_->inputs[1], task / blocks_, task % blocks_ * kDotRows,
                           depth_, right + depth_ * kDotRows * task);
    });
    const int tiles = divide_up(layer_->inputs[0].axes[1].size, kDotRows);
    team.run(images_ * tiles, [&](int task, int thread) {
      const int image = task / tiles;
      kernels_->multiply_byte_rows(*layer_, memory_, right + depth_ * kDotRows * blocks_ * image,
                                   scratch[thread], image, task % tiles * kDotRows);
    });
  }

 private:
  const Layer* layer_;
  Memory memory_;
  const PlainKernels* kernels_;
  std::ptrdiff_t depth_;
  int images_;
  int blocks_;
  AlignedBytes widened_;
};

}  // namespace npu::cpu
