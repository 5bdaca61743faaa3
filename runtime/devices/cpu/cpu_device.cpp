#include "runtime/devices/cpu/cpu_device.h"

#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/box_branches.h"

namespace npu::cpu {
namespace {

class CpuActivations final : public Activations {
 public:
  CpuActivations(const Model& model, std::span<const LayerWeights> weights,
                 const InstructionSet& instructions, ThreadTeam& team)
      : model_(model),
        team_(team),
        branches_(model),
        can_skip_(instructions.vectors != nullptr && branches_.first() < std::ssize(weights)),
        arena_(model, branches_.order()),
        scratch_(team.threads()) {
    jobs_.reserve(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i)
      jobs_.emplace_back(model.layers[i], weights[i], memory(), instructions, scratch_);
  }

  [[nodiscard]] Memory memory() const override { return {model_.tensors, arena_.addresses()}; }

  void run(Pass& pass) override {
    pass.least_score = can_skip_ ? std::max(pass.wanted_score, 0.0F) : 0;
    const Interval places = layers_of(model_, pass.segment);
    for (std::int64_t place = places.first; place < places.end; ++place) {
      if (place == branches_.first()) branches_.select(memory(), pass.least_score, jobs_);
      const int layer = branches_.order()[place];
      jobs_[layer].run(team_, scratch_);
      if (pass.observer) pass.observer(model_.layers[layer].output, memory());
    }
    for (int layer = 0; layer < std::ssize(pass.computed_shares); ++layer)
      pass.computed_shares[layer] = branches_.share(layer);
  }

 private:
  const Model& model_;
  ThreadTeam& team_;
  BoxBranches branches_;
  bool can_skip_;
  Arena arena_;
  std::vector<LayerJob> jobs_;
  std::vector<Scratch> scratch_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(const Model& model, const InstructionSet& instructions)
      : Device({"cpu", std::string(instructions.name)}),
        model_(model),
        instructions_(instructions) {
    for (const Layer& layer : model.layers)
      weights_.push_back(pack_weights(layer, model.tensors, instructions));
  }

  [[nodiscard]] std::unique_ptr<Activations> allocate(ThreadTeam& team) const override {
    return std::make_unique<CpuActivations>(model_, weights_, instructions_, team);
  }

 private:
  const Model& model_;
  const InstructionSet& instructions_;
  std::vector<LayerWeights> weights_;
};

}  // namespace

std::unique_ptr<Device> open(const Model& model) {
  return std::make_unique<CpuDevice>(model, choose_instruction_set());
}

}  // namespace npu::cpu
