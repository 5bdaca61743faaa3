// What a cell may have besides its box: a mask, keypoints or an angle.
#include "runtime/heads/cell_decoder.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>

#include "runtime/arithmetic/real.h"

namespace npu {
namespace {

/// Sums the weighted prototypes around a box. The box and the mask are in the model input's pixels.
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

}  // namespace

std::vector<float> CellDecoder::extras(const Memory& memory, int cell) const {
  const CellHead::Level& level = *level_of(cell).layout;
  if (!level.extras) return {};
  const View& view = *level.extras;
  const int own = cell - level_of(cell).first_cell;
  const std::int64_t position = view.row_offset(own);
  const std::array place = {own % view.axes[1].size, own / view.axes[1].size};
  const std::array<double, 2> stride = {level.stride.width, level.stride.height};
  const std::array<double, 2> unit =
      head_.coding == CellHead::Coding::kPriors
          ? std::array{level.anchor.width / stride[0], level.anchor.height / stride[1]}
          : std::array{1.0, 1.0};
  const auto& [length, gain, centre] = head_.keypoints;
  std::vector<float> values(view.channels());
  for (int i = 0; i < view.channels(); ++i) {
    double value =
        dequantize(memory.element(view.tensor, position + i), memory.tensors[view.tensor]);
    if (head_.extras == CellHead::Extras::kKeypoints) {
      const int axis = i % length;
      value = axis == 2 ? sigmoid(value)
                        : (gain * value * unit[axis] + place[axis] + centre) * stride[axis];
    } else if (head_.extras == CellHead::Extras::kAngleLogit) {
      value = (sigmoid(value) - 0.25) * std::numbers::pi;
    }
    values[i] = static_cast<float>(value);
  }
  return values;
}

Polygon CellDecoder::polygon(const Results& results, int cell) const {
  if (!head_.is_oriented()) return {};
  const auto [x, y, width, height] = centred_box(results.memory(), cell);
  const auto [cosine, sine] = unit_vector(extras(results.memory(), cell)[0]);
  return OrientedBox{x, y, width, height, cosine, sine}.corners();
}

void CellDecoder::add_details(const Results& results, Annotation& annotation) const {
  const int cell = annotation.detection.cell;
  const std::vector<float> values = extras(results.memory(), cell);
  const std::size_t length = head_.keypoints.length;
  for (std::size_t i = 0; length > 0 && i < values.size(); i += length)
    annotation.keypoints.push_back({values[i], values[i + 1], length > 2 ? values[i + 2] : 1});
  const std::optional<Preprocessing>& input = results.model()->preprocessing;
  if (head_.prototypes && input)
    annotation.mask =
        make_mask(*head_.prototypes, results.memory(), *input, values, box(results, cell));
}

}  // namespace npu
