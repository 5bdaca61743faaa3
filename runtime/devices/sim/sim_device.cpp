#include "runtime/devices/sim/sim_device.h"

#include "runtime/accelerator/machine.h"
#include "runtime/accelerator/section.h"
#include "runtime/devices/layer_copies.h"
#include "runtime/devices/sim/datapath.h"

namespace npu::sim {
namespace {

class SimDevice final : public Device {
 public:
  SimDevice(const Model& model, ThreadPool& pool)
      : model_(model),
        program_(accelerator::read_program(model)),
        datapath_(model, program_, pool) {}

  [[nodiscard]] std::string_view name() const override { return "sim"; }
  [[nodiscard]] std::string_view variant() const override { return program_.target.name; }
  [[nodiscard]] Memory memory() const override { return datapath_.outside(); }

  /// Layers run in bands and side by side, so they are shown to an observer afterwards, from
  /// copies.
  void run(int segment, const Observer& observer) override {
    if (segment == 0) machine_.emplace(model_, program_);
    std::optional<LayerCopies> copies;
    if (observer) copies.emplace(model_, segment);
    machine_->run(model_.segments[segment].layers,
                  [&](const accelerator::Instruction& instruction) {
                    const int output = model_.layers[instruction.layer].output;
                    datapath_.perform(instruction, copies ? copies->addresses()[output] : nullptr);
                  });
    if (copies) copies->show(observer);
  }

 private:
  const Model& model_;
  accelerator::Program program_;
  Datapath datapath_;
  std::optional<accelerator::Machine> machine_;
};

}  // namespace

std::unique_ptr<Device> open(const Model& model, ThreadPool& pool) {
  return std::make_unique<SimDevice>(model, pool);
}

}  // namespace npu::sim
