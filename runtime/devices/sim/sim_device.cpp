#include "runtime/devices/sim/sim_device.h"

#include "runtime/accelerator/machine.h"
#include "runtime/accelerator/program.h"
#include "runtime/devices/layer_copies.h"
#include "runtime/devices/sim/datapath.h"

namespace npu::sim {
namespace {

class SimActivations final : public Activations {
 public:
  SimActivations(const Model& model, const accelerator::Program& program, ThreadTeam& team)
      : model_(model), program_(program), datapath_(model, program, team) {}

  [[nodiscard]] Memory memory() const override { return datapath_.outside(); }

  /// Layers run in bands and side by side, so an observer is shown copies of them afterwards.
  void run(Pass& pass) override {
    if (pass.segment == 0) machine_.emplace(model_, program_);
    std::optional<LayerCopies> copies;
    if (pass.observer) copies.emplace(model_, pass.segment);
    machine_->run(model_.segments[pass.segment].layers,
                  [&](const accelerator::Instruction& instruction) {
                    const int output = model_.layers[instruction.layer].output;
                    datapath_.perform(instruction, copies ? copies->addresses()[output] : nullptr);
                  });
    if (copies) copies->show(pass.observer);
  }

 private:
  const Model& model_;
  const accelerator::Program& program_;
  Datapath datapath_;
  std::optional<accelerator::Machine> machine_;
};

class SimDevice final : public Device {
 public:
  SimDevice(const Model& model, accelerator::Program program)
      : Device({"sim", program.target.name}), model_(model), program_(std::move(program)) {}

  [[nodiscard]] std::unique_ptr<Activations> allocate(ThreadTeam& team) const override {
    return std::make_unique<SimActivations>(model_, program_, team);
  }

 private:
  const Model& model_;
  accelerator::Program program_;
};

}  // namespace

std::unique_ptr<Device> open(const Model& model) {
  return std::make_unique<SimDevice>(model, accelerator::read_program(model));
}

}  // namespace npu::sim
