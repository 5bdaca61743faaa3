#include "runtime/devices/device.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <set>

#include "runtime/devices/cpu/arena.h"
#include "runtime/devices/cpu/cpu_device.h"

namespace npu {
namespace {

struct Partition {
  int segment;
  Model model;  ///< Its tensors have the numbers that they have in the whole model.
  std::unique_ptr<Device> device{};
};

/// A model of some layers, which uploads what they read and downloads what is needed later.
Model extract_layers(const Model& whole, Interval range) {
  const auto end = whole.layers.begin() + range.end;
  Model part{.tensors = std::vector(whole.tensors.size(), Tensor{.shape = {1}}),
             .layers = {whole.layers.begin() + range.first, end}};
  Segment& segment =
      part.segments.emplace_back(Segment{.layers = static_cast<int>(range.end - range.first)});
  std::vector<int> needed_later = leaving_tensors(whole);
  for (auto later = end; later != whole.layers.end(); ++later)
    std::ranges::copy(tensors_read(*later), std::back_inserter(needed_later));
  std::set<int> known;
  const auto add = [&](int tensor) {
    return dense_view(tensor, (part.tensors[tensor] = whole.tensors[tensor]).shape);
  };
  for (const Layer& layer : part.layers) {
    for (const int tensor : tensors_read(layer)) {
      if (!known.insert(tensor).second) continue;
      const View view = add(tensor);
      if (whole.tensors[tensor].constant.empty()) segment.uploads.push_back({.view = view});
    }
    known.insert(layer.output);
    const View view = add(layer.output);
    if (std::ranges::count(needed_later, layer.output) > 0)
      segment.downloads.push_back({{}, {view.shape(), {{Shape(view.axes.size()), view}}}});
  }
  return part;
}

/// Tensors pass from one partition to the next through an arena in the host's memory.
class PartitionedActivations final : public Activations {
 public:
  PartitionedActivations(const Model& model, std::span<const int> order,
                         const std::deque<Partition>& partitions, ThreadTeam& team)
      : model_(model), partitions_(partitions), arena_(model, order) {
    for (const Partition& partition : partitions) own_.push_back(partition.device->allocate(team));
  }

  [[nodiscard]] Memory memory() const override { return {model_.tensors, arena_.addresses()}; }

  void run(Pass& pass) override {
    const auto copy = [&](int tensor, const Memory& from, const Memory& to) {
      std::copy_n(from.addresses[tensor], model_.tensors[tensor].size_in_bytes(),
                  to.addresses[tensor]);
    };
    for (std::size_t i = 0; i < own_.size(); ++i) {
      if (partitions_[i].segment != pass.segment) continue;
      const Segment& traffic = partitions_[i].model.segments[0];
      for (const Upload& each : traffic.uploads)
        copy(each.view.tensor, memory(), own_[i]->memory());
      Pass part{0, pass.observer};
      own_[i]->run(part);
      for (const Download& each : traffic.downloads)
        copy(each.concatenation.pieces[0].view.tensor, own_[i]->memory(), memory());
    }
  }

 private:
  const Model& model_;
  const std::deque<Partition>& partitions_;
  cpu::Arena arena_;
  std::vector<std::unique_ptr<Activations>> own_;  ///< By partition.
};

class PartitionedDevice final : public Device {
 public:
  PartitionedDevice(const DeviceKind& kind, const Model& model)
      : Device({std::string(kind.name), "with some layers on the CPU"}),
        model_(model),
        order_(model.layers.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    for (int segment = 0; segment < std::ssize(model.segments); ++segment) {
      const Interval layers = layers_of(model, segment);
      for (std::int64_t first = layers.first, end = first; first < layers.end; first = end) {
        const bool is_taken = kind.takes(model.layers[first]);
        while (end < layers.end && kind.takes(model.layers[end]) == is_taken) ++end;
        Partition& added =
            partitions_.emplace_back(Partition{segment, extract_layers(model, {first, end})});
        added.device = is_taken ? kind.open(added.model) : cpu::open(added.model);
      }
    }
  }

  [[nodiscard]] std::unique_ptr<Activations> allocate(ThreadTeam& team) const override {
    return std::make_unique<PartitionedActivations>(model_, order_, partitions_, team);
  }

 private:
  const Model& model_;
  std::vector<int> order_;
  std::deque<Partition> partitions_;
};

}  // namespace

std::unique_ptr<Device> open_with_fallback(const DeviceKind& kind, const Model& model) {
  return std::make_unique<PartitionedDevice>(kind, model);
}

}  // namespace npu
