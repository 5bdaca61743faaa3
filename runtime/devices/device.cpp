#include "runtime/devices/device.h"

#include <algorithm>

#include "runtime/devices/cpu/cpu_device.h"
#include "runtime/devices/cuda/loader.h"
#include "runtime/devices/sim/sim_device.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr auto kDevices = std::to_array<DeviceKind>(
    {{"cpu", cpu::open}, {"sim", sim::open}, {"cuda", cuda::open, [](const Layer& layer) {
                                                return !std::holds_alternative<GridSample>(
                                                    layer.operation);
                                              }}});

}  // namespace

std::vector<std::string> device_names() {
  std::vector<std::string> names(kDevices.size());
  std::ranges::transform(kDevices, names.begin(), &DeviceKind::name);
  return names;
}

const DeviceKind& find_device(std::string_view name) {
  for (const DeviceKind& kind : kDevices) {
    if (name == "auto" || name == kind.name) return kind;
  }
  throw Error(fmt::format("this build has no device \"{}\"", name),
              fmt::format("Choose one of: auto, {}.", join(device_names(), ", ")));
}

std::unique_ptr<Device> open_device(const DeviceKind& kind, const Model& model) {
  return std::ranges::all_of(model.layers, kind.takes) ? kind.open(model)
                                                       : open_with_fallback(kind, model);
}

}  // namespace npu
