#include "runtime/devices/sim/sim_device.h"

#include "runtime/accelerator/machine.h"
#include "runtime/accelerator/section.h"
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
  void run(int first, int count, const Observer& observer) override {
    if (first == 0) machine_.emplace(model_, program_);
    std::vector<std::vector<std::uint8_t>> copies(observer ? count : 0);
    std::vector<std::uint8_t*> addresses(model_.tensors.size());
    for (int i = 0; i < std::ssize(copies); ++i) {
      const int tensor = model_.layers[first + i].output;
      copies[i].resize(model_.tensors[tensor].size_in_bytes());
      addresses[tensor] = copies[i].data();
    }
    machine_->run(count, [&](const accelerator::Instruction& instruction) {
      datapath_.perform(instruction, addresses[model_.layers[instruction.layer].output]);
    });
    for (int i = 0; i < std::ssize(copies); ++i)
      observer(model_.layers[first + i].output, {model_.tensors, addresses});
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
