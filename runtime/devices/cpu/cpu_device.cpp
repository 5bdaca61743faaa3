#include "runtime/devices/cpu/cpu_device.h"

#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/layer_job.h"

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
    for (const Layer& layer : model.layers)
      jobs_.emplace_back(layer, memory(), instructions_, scratch_);
  }

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  [[nodiscard]] std::string_view variant() const override { return instructions_.name; }
  [[nodiscard]] Memory memory() const override { return {model_.tensors, arena_.addresses()}; }

  void run(int first, int count, const Observer& observer) override {
    for (int layer = first; layer < first + count; ++layer) {
      jobs_[layer].run(pool_, scratch_);
      if (observer) observer(model_.layers[layer].output, memory());
    }
  }

 private:
  const Model& model_;
  ThreadPool& pool_;
  const InstructionSet& instructions_;
  Arena arena_;
  std::vector<LayerJob> jobs_;
  std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Device> open(const Model& model, ThreadPool& pool) {
  return std::make_unique<CpuDevice>(model, pool);
}

}  // namespace npu::cpu
