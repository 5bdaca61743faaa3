#include "runtime/devices/cpu/cpu_device.h"

#include <algorithm>
#include <variant>

#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/row_job.h"
#include "runtime/devices/cpu/tiled_convolution.h"

namespace npu::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  CpuDevice(const Model& model, ThreadPool& pool)
      : model_(model),
        pool_(pool),
        instructions_(choose_instruction_set()),
        arena_(model),
        row_scratch_(pool.threads()),
        tile_scratch_(pool.threads()) {
    jobs_.reserve(model.layers.size());
    for (const Layer& layer : model.layers) {
      if (TiledConvolution::takes(layer, instructions_)) {
        const TiledConvolution& job = std::get<TiledConvolution>(
            jobs_.emplace_back(TiledConvolution(layer, memory(), instructions_, pool.threads())));
        for (TileScratch& scratch : tile_scratch_) job.reserve(scratch);
      } else {
        const RowJob& job = std::get<RowJob>(
            jobs_.emplace_back(RowJob(model, layer, memory(), instructions_, pool.threads())));
        for (Scratch& scratch : row_scratch_) job.reserve(scratch);
      }
    }
  }

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  [[nodiscard]] std::string_view variant() const override { return instructions_.name; }
  [[nodiscard]] Memory memory() const override { return {model_.tensors, arena_.addresses()}; }

  void run(int first, int count) override {
    for (int layer = first; layer < first + count; ++layer) {
      if (const auto* tiled = std::get_if<TiledConvolution>(&jobs_[layer])) {
        run(*tiled, tile_scratch_);
      } else {
        run(std::get<RowJob>(jobs_[layer]), row_scratch_);
      }
    }
  }

 private:
  template <typename Job, typename Room>
  void run(const Job& job, std::vector<Room>& scratch) {
    pool_.run(job.tasks(), [&](int task, int thread) { job.run(task, scratch[thread]); });
  }

  const Model& model_;
  ThreadPool& pool_;
  const InstructionSet& instructions_;
  Arena arena_;
  std::vector<std::variant<TiledConvolution, RowJob>> jobs_;
  std::vector<Scratch> row_scratch_;
  std::vector<TileScratch> tile_scratch_;
};

}  // namespace

std::unique_ptr<Device> open(const Model& model, ThreadPool& pool) {
  return std::make_unique<CpuDevice>(model, pool);
}

}  // namespace npu::cpu
