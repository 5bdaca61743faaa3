#include "media/synthetic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/support/random.h"

namespace npu {

Image synthetic_image(int width, int height, int seed) {
  constexpr int kPatches = 400;
  Random random(seed);
  Image image{width, height, std::vector<std::uint8_t>(std::size_t{3} * width * height, 114)};
  for (int patch = 0; patch < kPatches; ++patch) {
    const double radius = std::max(width, height) / (2.0 + patch * 0.15);
    const double centre_x = random.uniform(0, width);
    const double centre_y = random.uniform(0, height);
    const double aspect = random.uniform(0.5, 2);
    const double brightness = random.uniform(0, 255);
    std::array<double, 3> color{};
    for (double& value : color) value = brightness + random.uniform(-50, 50);
    const double shading = random.uniform(-40, 40) / radius;
    for (int y = std::max(0, static_cast<int>(centre_y - radius));
         y < height && y < centre_y + radius; ++y) {
      const double half =
          aspect * std::sqrt(std::max(0.0, radius * radius - (y - centre_y) * (y - centre_y)));
      for (int x = std::max(0, static_cast<int>(centre_x - half)); x < width && x < centre_x + half;
           ++x) {
        const double light = shading * (x - centre_x + y - centre_y) + random.uniform(-6, 6);
        for (int channel = 0; channel < 3; ++channel) {
          image.pixels[(std::size_t{1} * y * width + x) * 3 + channel] =
              static_cast<std::uint8_t>(std::clamp(color[channel] + light, 0.0, 255.0));
        }
      }
    }
  }
  return image;
}

NamedArrays synthetic_tensors(const std::vector<Port>& ports, int seed,
                              const std::map<std::string, std::int64_t>& index_limits) {
  Random random(seed);
  NamedArrays sample;
  for (const Port& port : ports) {
    Array& array = sample[port.name] = Array(working_type(port.type), port.shape);
    std::ranges::fill(array.strings, "0");
    const bool is_float = traits(port.type).kind == 'f';
    std::int64_t end = index_limits.contains(port.name) ? index_limits.at(port.name) : 1;
    if (traits(port.type).size == 1) end = 128;
    for (std::int64_t i = 0, count = array.bytes.empty() ? 0 : array.size(); i < count; ++i) {
      array.set(i, is_float ? random.normal() : static_cast<double>(random.below(end)));
    }
  }
  return sample;
}

}  // namespace npu
