#pragma once

#include <variant>

#include "runtime/devices/cpu/copy_job.h"
#include "runtime/devices/cpu/element_job.h"
#include "runtime/devices/cpu/filter_job.h"
#include "runtime/devices/cpu/matrix_job.h"
#include "runtime/devices/cpu/row_job.h"
#include "runtime/devices/cpu/tiled_convolution.h"
#include "runtime/devices/cpu/wide_convolution.h"
#include "runtime/support/thread_team.h"

namespace npu::cpu {

/// A layer's weights in its kernel's order, which all streams share. Empty where the kernel reads
/// the model's own.
using LayerWeights = std::variant<std::monostate, std::unique_ptr<const PackedWeights>,
                                  std::unique_ptr<const WideWeights>>;

inline LayerWeights pack_weights(const Layer& layer, std::span<const Tensor> tensors,
                                 const InstructionSet& instructions, Usage usage) {
  if (instructions.vectors == nullptr) return {};
  if (TiledConvolution::takes(layer))
    return std::make_unique<const PackedWeights>(layer, tensors, *instructions.vectors, usage);
  if (WideConvolution::takes(layer)) return std::make_unique<const WideWeights>(layer, tensors);
  return {};
}

/// A layer on one stream's memory, cut into tasks for the fastest kernel that takes it.
class LayerJob {
 public:
  /// There is a scratch for each thread, and it grows to what the layer needs. The layer, the
  /// weights and the memory must outlive the job.
  LayerJob(const Layer& layer, const LayerWeights& weights, const Memory& memory,
           const InstructionSet& instructions, std::span<Scratch> scratch)
      : job_(choose(layer, weights, memory, instructions, static_cast<int>(scratch.size()))),
        elements_(count_elements(memory.tensors[layer.output].shape)) {
    for (Scratch& each : scratch) std::visit([&](const auto& job) { job.reserve(each); }, job_);
  }

  /// Computes at least the output's pixels that are marked, or all of them if `marks` is empty. A
  /// tiled convolution computes no others.
  void run(ThreadTeam& team, std::span<Scratch> scratch, Marks marks = {}) {
    const auto is_marked = [&](const Interval& elements) {
      const std::int64_t size = elements_ / std::ssize(marks);
      const std::int64_t first = elements.first / size;
      return has_mark(marks.subspan(first, divide_up(elements.end, size) - first));
    };
    std::visit(
        [&]<typename Kind>(Kind& job) {
          if constexpr (requires { job.run(team, scratch); }) {
            job.run(team, scratch);
          } else if constexpr (std::is_same_v<Kind, TiledConvolution>) {
            job.select(marks);
            team.run(job.tasks(), [&](int task, int thread) { job.run(task, scratch[thread]); });
          } else {
            team.run(job.tasks(), [&](int task, int thread) {
              if (marks.empty() || is_marked(job.elements_of(task))) job.run(task, scratch[thread]);
            });
          }
        },
        job_);
  }

  /// Null unless the job is a tiled convolution.
  [[nodiscard]] TiledConvolution* tiled() { return std::get_if<TiledConvolution>(&job_); }

 private:
  using Job = std::variant<TiledConvolution, WideConvolution, ElementJob, FilterJob, MatrixJob,
                           ByteMatrixJob, CopyJob, RowJob>;

  static Job choose(const Layer& layer, const LayerWeights& weights, const Memory& memory,
                    const InstructionSet& instructions, int threads) {
    if (instructions.vectors == nullptr) return RowJob(layer, memory, instructions, threads);
    if (const auto* packed = std::get_if<std::unique_ptr<const PackedWeights>>(&weights))
      return TiledConvolution(layer, **packed, memory, *instructions.vectors, threads);
    if (const auto* wide = std::get_if<std::unique_ptr<const WideWeights>>(&weights))
      return WideConvolution(**wide, memory, instructions, threads);
    if (ByteMatrixJob::takes(layer, memory)) return ByteMatrixJob(layer, memory, instructions);
    if (MatrixJob::takes(layer)) return MatrixJob(layer, memory, instructions);
    if (auto job = CopyJob::plan(layer, memory, instructions)) return std::move(*job);
    if (auto plan = ElementJob::plan(layer, memory))
      return ElementJob(std::move(*plan), instructions);
    if (auto plan = FilterJob::plan(layer, memory))
      return FilterJob(std::move(*plan), instructions);
    return RowJob(layer, memory, instructions, threads);
  }

  Job job_;
  std::int64_t elements_;
};

}  // namespace npu::cpu
