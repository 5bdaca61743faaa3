#include "runtime/devices/cpu/cpu_device.h"

#include <algorithm>
#include <variant>

#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cpu/row_job.h"
#include "runtime/devices/cpu/tiled_convolution.h"
#include "runtime/devices/cpu/wide_convolution.h"

namespace npu::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  CpuDevice(const Model& model, ThreadPool& pool)
      : model_(model),
        pool_(pool),
        instructions_(choose_instruction_set()),
        arena_(model),
        scratch_(pool.threads()) {
    jobs_.reserve(model.layers.size());
    for (const Layer& layer : model.layers) {
      if (TiledConvolution::takes(layer, instructions_)) {
        add<TiledConvolution>(layer);
      } else if (WideConvolution::takes(layer, instructions_)) {
        add<WideConvolution>(layer);
      } else {
        add<RowJob>(layer);
      }
    }
  }

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  [[nodiscard]] std::string_view variant() const override { return instructions_.name; }
  [[nodiscard]] Memory memory() const override { return {model_.tensors, arena_.addresses()}; }

  void run(int first, int count) override {
    for (int layer = first; layer < first + count; ++layer) {
      std::visit(
          [&](const auto& job) {
            pool_.run(job.tasks(), [&](int task, int thread) { job.run(task, scratch_[thread]); });
          },
          jobs_[layer]);
    }
  }

 private:
  template <typename Job>
  void add(const Layer& layer) {
    const Job& job =
        std::get<Job>(jobs_.emplace_back(Job(layer, memory(), instructions_, pool_.threads())));
    for (Scratch& scratch : scratch_) job.reserve(scratch);
  }

  const Model& model_;
  ThreadPool& pool_;
  const InstructionSet& instructions_;
  Arena arena_;
  std::vector<std::variant<TiledConvolution, WideConvolution, RowJob>> jobs_;
  std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Device> open(const Model& model, ThreadPool& pool) {
  return std::make_unique<CpuDevice>(model, pool);
}

}  // namespace npu::cpu
