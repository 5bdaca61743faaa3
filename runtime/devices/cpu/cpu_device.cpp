#include "runtime/devices/cpu/cpu_device.h"

#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/box_branches.h"

namespace npu::cpu {
namespace {

class CpuDevice final : public Device {
 public:
  CpuDevice(const Model& model, ThreadPool& pool)
      : model_(model),
        pool_(pool),
        instructions_(choose_instruction_set()),
        branches_(model),
        arena_(model, branches_.order()),
        scratch_(pool.threads()) {
    jobs_.reserve(model.layers.size());
    for (const Layer& layer : model.layers)
      jobs_.emplace_back(layer, memory(), instructions_, scratch_);
  }

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  [[nodiscard]] std::string_view variant() const override { return instructions_.name; }
  [[nodiscard]] Memory memory() const override { return {model_.tensors, arena_.addresses()}; }

  void run(int segment, const Observer& observer) override {
    const Interval places = layers_of(model_, segment);
    for (std::int64_t place = places.first; place < places.end; ++place) {
      if (place == branches_.first()) branches_.select(memory(), least_score_, jobs_);
      const int layer = branches_.order()[place];
      jobs_[layer].run(pool_, scratch_);
      if (observer) observer(model_.layers[layer].output, memory());
    }
  }

  float skip_boxes_up_to(float score) override {
    least_score_ = branches_.first() < std::ssize(jobs_) && instructions_.vectors != nullptr
                       ? std::max(score, 0.0F)
                       : 0;
    return least_score_;
  }

  [[nodiscard]] double share_run(int layer) const override { return branches_.share(layer); }

 private:
  const Model& model_;
  ThreadPool& pool_;
  const InstructionSet& instructions_;
  BoxBranches branches_;
  Arena arena_;
  std::vector<LayerJob> jobs_;
  std::vector<Scratch> scratch_;
  float least_score_ = 0;
};

}  // namespace

std::unique_ptr<Device> open(const Model& model, ThreadPool& pool) {
  return std::make_unique<CpuDevice>(model, pool);
}

}  // namespace npu::cpu
