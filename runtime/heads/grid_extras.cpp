// What a YOLOv8 head may have for each cell besides its box: a mask or keypoints.
#include "runtime/heads/grid_decoder.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/arithmetic/real.h"

namespace npu {

std::vector<float> decode_extras(const GridHead& head, const GridHead::Level& level,
                                 const Memory& memory, int cell) {
  if (!level.extras) return {};
  const View& view = *level.extras;
  const std::int64_t position = view.row_offset(cell);
  const std::array place = {cell % view.axes[1].size, cell / view.axes[1].size};
  std::vector<float> values(view.channels());
  for (int i = 0; i < view.channels(); ++i) {
    double value =
        dequantize(memory.element(view.tensor, position + i), memory.tensors[view.tensor]);
    if (head.keypoint_length > 0) {
      const int role = i % head.keypoint_length;
      value = role == 2 ? sigmoid(value) : (2 * value + place[role]) * level.stride;
    }
    values[i] = static_cast<float>(value);
  }
  return values;
}

std::vector<Keypoint> to_keypoints(const GridHead& head, const std::vector<float>& extras) {
  std::vector<Keypoint> points;
  for (std::size_t i = 0; head.keypoint_length > 0 && i < extras.size(); i += head.keypoint_length)
    points.push_back({extras[i], extras[i + 1], head.keypoint_length > 2 ? extras[i + 2] : 1});
  return points;
}

Mask make_mask(const View& prototypes, const Memory& memory, const Preprocessing& input,
               const std::vector<float>& weights, const Box& box) {
  const int rows = prototypes.axes[0].size;
  const int columns = prototypes.axes[1].size;
  const Mapping to_pixels{1.0 * input.width / columns, 1.0 * input.height / rows};
  const auto cell = [](double place, int low, int high) {
    return place > low ? static_cast<int>(std::min<double>(place, high)) : low;
  };
  // With a cell to spare on each side, to interpolate from.
  Rectangle cells{cell(box.left / to_pixels.scale_x - 1, 0, columns - 1),
                  cell(box.top / to_pixels.scale_y - 1, 0, rows - 1)};
  cells.width = cell(box.right / to_pixels.scale_x + 2, cells.x + 1, columns) - cells.x;
  cells.height = cell(box.bottom / to_pixels.scale_y + 2, cells.y + 1, rows) - cells.y;

  const Tensor& tensor = memory.tensors[prototypes.tensor];
  const auto logits = std::make_shared<std::vector<float>>();
  logits->reserve(std::size_t{1} * cells.width * cells.height);
  memory.with_elements(prototypes.tensor, [&](const auto* elements) {
    for (int y = cells.y; y < cells.y + cells.height; ++y) {
      for (int x = cells.x; x < cells.x + cells.width; ++x) {
        const auto* values =
            elements + prototypes.offset + prototypes.axes[0].at(y) + prototypes.axes[1].at(x);
        // Separate sums do not wait for each other.
        std::array<float, 8> sums{};
        for (std::size_t i = 0; i < weights.size(); ++i)
          sums[i % sums.size()] += weights[i] * static_cast<float>(values[i] - tensor.zero_point);
        logits->push_back(std::accumulate(sums.begin(), sums.end(), 0.0F) * tensor.scale);
      }
    }
  });
  return {to_pixels(to_box(cells)), cells.width, cells.height, logits};
}

}  // namespace npu
