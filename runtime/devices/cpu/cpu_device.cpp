#include "runtime/devices/cpu/cpu_device.h"

#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/held_tensors.h"
#include "runtime/devices/cpu/layer_job.h"
#include "runtime/devices/cpu/lazy_layers.h"

namespace npu::cpu {
namespace {

class CpuActivations final : public Activations {
 public:
  CpuActivations(const Model& model, std::span<const LayerWeights> weights,
                 const InstructionSet& instructions, ThreadTeam& team, Reuse reuse)
      : model_(model),
        team_(team),
        lazy_(model),
        can_skip_(instructions.vectors != nullptr && lazy_.first() < std::ssize(weights)),
        scratch_(team.threads()) {
    if (reuse == Reuse::kNone) {
      memory_ = {model.tensors, arena_.emplace(model, lazy_.order()).addresses()};
    } else {
      memory_ = held_.emplace(model, reuse, instructions.plain, team).memory();
    }
    jobs_.reserve(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      jobs_.emplace_back(model.layers[i], weights[i], memory_, instructions, scratch_);
      pixels_.push_back(count_pixels(model.tensors[model.layers[i].output].shape));
      macs_.push_back(count_macs(model, model.layers[i]));
    }
  }

  [[nodiscard]] Memory memory() const override { return held_ ? held_->outer_memory() : memory_; }

  void run(Pass& pass) override {
    pass.least_score = can_skip_ ? std::max(pass.wanted_score, 0.0F) : 0;
    if (held_) held_->begin(pass);
    const Interval places = layers_of(model_, pass.segment);
    for (std::int64_t place = places.first; place < places.end; ++place) {
      if (place == lazy_.first()) lazy_.select(memory_, pass.least_score);
      const int layer = lazy_.order()[place];
      const double share = compute(layer);
      pass.skipped_macs += std::llround((1 - share) * static_cast<double>(macs_[layer]));
      if (!pass.computed_shares.empty()) pass.computed_shares[layer] = share;
      if (pass.observer) pass.observer(model_.layers[layer].output, memory_);
    }
    if (held_ && pass.segment + 1 == std::ssize(model_.segments)) held_->end_frame();
  }

 private:
  /// Returns the share of the layer's pixels that it has computed.
  double compute(int layer) {
    const Marks wanted = lazy_.wanted(layer);
    const std::int64_t pixels = pixels_[layer];
    std::int64_t count = wanted.empty() ? pixels : count_marks(wanted);
    if (held_) {
      count = held_->update(layer, wanted, jobs_[layer], scratch_);
    } else if (count > 0) {
      jobs_[layer].run(team_, scratch_, count == pixels ? Marks() : wanted);
    }
    return static_cast<double>(count) / static_cast<double>(pixels);
  }

  const Model& model_;
  ThreadTeam& team_;
  LazyLayers lazy_;
  bool can_skip_;
  /// The tensors are in one of these two.
  std::optional<Arena> arena_;
  std::optional<HeldTensors> held_;
  Memory memory_;
  std::vector<LayerJob> jobs_;
  std::vector<Scratch> scratch_;
  std::vector<std::int64_t> pixels_;  ///< By layer.
  std::vector<std::int64_t> macs_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(const Model& model, const InstructionSet& instructions)
      : Device({.name = "cpu",
                .variant = std::string(instructions.name),
                .reuses = count_held_bytes(model) <= kMaxHeldBytes}),
        model_(model),
        instructions_(instructions) {
    const LazyLayers lazy(model);
    for (int i = 0; i < std::ssize(model.layers); ++i) {
      weights_.push_back(
          pack_weights(model.layers[i], model.tensors, instructions,
                       lazy.wanted(i).empty() ? Usage::kWholeMaps : Usage::kFewPixels));
    }
  }

  [[nodiscard]] std::unique_ptr<Activations> allocate(ThreadTeam& team) const override {
    return allocate_held(team, Reuse::kNone);
  }

  [[nodiscard]] std::unique_ptr<Activations> allocate_held(ThreadTeam& team,
                                                           Reuse reuse) const override {
    return std::make_unique<CpuActivations>(model_, weights_, instructions_, team, reuse);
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
