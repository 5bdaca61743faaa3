#include "compiler/data/synthetic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/support/random.h"

namespace npu {
namespace {

/// 1 where no table is in sight, so that the only value is 0, which fits most uses.
std::int64_t count_rows_indexed(const Graph& graph, const Links& links, const std::string& name) {
  std::int64_t rows = 0;
  for (const Node* node : links.consumers(name)) {
    std::int64_t limit = 0;
    const Shape* table = graph.shape(node->inputs[0]);
    if (node->is("Gather") && node->inputs[1] == name && table != nullptr) {
      const std::int64_t axis = node->integer("axis", 0);
      limit = (*table)[axis < 0 ? axis + std::ssize(*table) : axis];
    } else if (node->is_any({"Cast", "Reshape", "Squeeze", "Unsqueeze"})) {
      limit = count_rows_indexed(graph, links, node->outputs[0]);
    }
    if (limit > 1) rows = rows == 0 ? limit : std::min(rows, limit);
  }
  return std::max<std::int64_t>(rows, 1);
}

}  // namespace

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

NamedArrays synthetic_tensors(const Graph& graph, int seed) {
  Random random(seed);
  const Links links(graph);
  NamedArrays sample;
  for (const Port& port : graph.inputs) {
    Array& array = sample[port.name] = Array(working_type(port.type), port.shape);
    std::ranges::fill(array.strings, "0");
    const bool is_float = traits(port.type).kind == 'f';
    const std::int64_t end =
        traits(port.type).size == 1 ? 128 : count_rows_indexed(graph, links, port.name);
    for (std::int64_t i = 0, count = array.bytes.empty() ? 0 : array.size(); i < count; ++i) {
      array.set(i, is_float ? random.normal() : static_cast<double>(random.below(end)));
    }
  }
  return sample;
}

}  // namespace npu
