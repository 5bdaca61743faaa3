#pragma once

#include <variant>

#include "runtime/devices/cpu/element_job.h"
#include "runtime/devices/cpu/filter_job.h"
#include "runtime/devices/cpu/matrix_job.h"
#include "runtime/devices/cpu/row_job.h"
#include "runtime/devices/cpu/tiled_convolution.h"
#include "runtime/devices/cpu/wide_convolution.h"
#include "runtime/support/thread_pool.h"

namespace npu::cpu {

/// A layer, made ready for the fastest kernel that takes it.
class LayerJob {
 public:
  /// There is a scratch for each thread, and it grows to what the layer needs. The layer and the
  /// memory must outlive the job.
  LayerJob(const Layer& layer, const Memory& memory, const InstructionSet& instructions,
           std::span<Scratch> scratch)
      : job_(choose(layer, memory, instructions, static_cast<int>(scratch.size()))) {
    for (Scratch& each : scratch) std::visit([&](const auto& job) { job.reserve(each); }, job_);
  }

  void run(ThreadPool& pool, std::span<Scratch> scratch) const {
    std::visit(
        [&]<typename Kind>(const Kind& job) {
          if constexpr (std::is_same_v<Kind, MatrixJob>) {
            job.run(pool, scratch);
          } else {
            pool.run(job.tasks(), [&](int task, int thread) { job.run(task, scratch[thread]); });
          }
        },
        job_);
  }

  /// Null for another kind of job.
  [[nodiscard]] TiledConvolution* tiled() { return std::get_if<TiledConvolution>(&job_); }

 private:
  using Job =
      std::variant<TiledConvolution, WideConvolution, ElementJob, FilterJob, MatrixJob, RowJob>;

  static Job choose(const Layer& layer, const Memory& memory, const InstructionSet& instructions,
                    int threads) {
    if (instructions.vectors == nullptr) return RowJob(layer, memory, instructions, threads);
    if (TiledConvolution::takes(layer))
      return TiledConvolution(layer, memory, *instructions.vectors, threads);
    if (WideConvolution::takes(layer)) return WideConvolution(layer, memory, instructions, threads);
    if (MatrixJob::takes(layer)) return MatrixJob(layer, memory, instructions);
    if (auto plan = ElementJob::plan(layer, memory))
      return ElementJob(std::move(*plan), instructions);
    if (auto plan = FilterJob::plan(layer, memory))
      return FilterJob(std::move(*plan), instructions);
    return RowJob(layer, memory, instructions, threads);
  }

  Job job_;
};

}  // namespace npu::cpu
