#include "runtime/devices/device.h"

#include <array>

#include "runtime/devices/cpu/cpu_device.h"
#include "runtime/devices/cuda/loader.h"
#include "runtime/devices/sim/sim_device.h"
#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

struct Entry {
  std::string_view name;
  std::unique_ptr<Device> (*open)(const Model&, ThreadPool&);
};

constexpr auto kDevices =
    std::to_array<Entry>({{"cpu", cpu::open}, {"sim", sim::open}, {"cuda", cuda::open}});

}  // namespace

std::vector<std::string> device_names() {
  std::vector<std::string> names;
  names.reserve(kDevices.size());
  for (const Entry& entry : kDevices) names.emplace_back(entry.name);
  return names;
}

std::unique_ptr<Device> open_device(std::string_view name, const Model& model, ThreadPool& pool) {
  for (const Entry& entry : kDevices) {
    if (name == "auto" || name == entry.name) return entry.open(model, pool);
  }
  throw Error(fmt::format("this build has no device \"{}\"", name),
              fmt::format("Choose one of: auto, {}.", join(device_names(), ", ")));
}

}  // namespace npu
