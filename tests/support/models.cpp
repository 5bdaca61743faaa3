#include "tests/support/models.h"

#include <zlib.h>

#include <cstring>

#include <array>

#include "runtime/arithmetic/fixed_point.h"
#include "runtime/support/random.h"

namespace npu::test {
namespace {

/// One step of output for every 16 positions, with 0 in the middle.
Curve identity_curve() {
  Curve curve{kCurvePositions / 2};
  for (int segment = 0; segment < Curve::kSegments; ++segment) {
    curve.constant[segment] = static_cast<std::int16_t>((segment - 8) * 512);
    curve.linear[segment] = 512;
  }
  return curve;
}

/// Its output is 64 × the weighted mean of a cell's colours, plus the bias, over 128, in steps.
Convolution cell_convolution(const std::vector<std::array<std::int8_t, 3>>& colors, int bias) {
  NarrowKernel kernel{.curve = identity_curve()};
  for (const auto& color : colors) {
    for (int pixel = 0; pixel < kToyCell * kToyCell; ++pixel) {
      kernel.weights.insert(kernel.weights.end(), color.begin(), color.end());
    }
    kernel.bias.push_back(bias);
    kernel.shift.push_back(0);
    kernel.multiplier.push_back(1 << 12);
  }
  return {{kToyCell, kToyCell}, {kToyCell, kToyCell}, 1, std::nullopt, kernel};
}

}  // namespace

Model toy_detector() {
  constexpr int kCells = kToySide / kToyCell;
  Model model;
  model.inputs = {{"images", ElementType::kFloat32, {1, kToySide, kToySide, 3}}};
  model.preprocessing = {.height = kToySide,
                         .width = kToySide,
                         .channels_last = true,
                         .mean = {0, 0, 0},
                         .deviation = {255, 255, 255}};
  model.tensors = {{"images", model.inputs[0].shape, 8, 1.0F / 255, 0},
                   {"boxes", {1, kCells, kCells, 4}, 8, 0.125F, 128},
                   {"classes", {1, kCells, kCells, 2}, 8, 0.1F, 128}};
  const View pixels = dense_view(0, model.tensors[0].shape);
  model.layers = {
      {{"boxes"}, {pixels}, 1, cell_convolution({4, {0, 0, 0}}, 4 * 128)},
      {{"classes"}, {pixels}, 2, cell_convolution({{1, -1, -1}, {-1, -1, 1}}, -98 * 128)}};
  model.segments = {{std::nullopt, {{"images", pixels}}, 2, {}}};
  CellHead head;
  head.levels = {{dense_view(1, {kCells, kCells, 4}),
                  std::nullopt,
                  dense_view(2, {kCells, kCells, 2}),
                  {kToyCell, kToyCell}}};
  model.outputs = {{{"output", ElementType::kFloat32, head.output_shape()}, Output::Source::kHead}};
  model.head = {"YOLOv8", head};
  model.labels = {"red", "blue"};
  return model;
}

std::vector<std::uint8_t> list_bytes(const Results& results) {
  std::vector<std::uint8_t> bytes;
  const Memory memory = results.memory();
  for (const int tensor : result_tensors(*results.model()))
    std::copy_n(memory.addresses[tensor], memory.tensors[tensor].size_in_bytes(),
                std::back_inserter(bytes));
  return bytes;
}

void mend_checksum(std::string& file) {
  const auto sum = static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(&file[12]), file.size() - 12));
  std::memcpy(&file[8], &sum, sizeof sum);
}

NamedArrays random_input(const Model& model, int seed) {
  Random random(seed);
  const Tensor& tensor = model.tensors[0];
  Array array(ElementType::kFloat32, model.inputs[0].shape);
  for (std::int64_t i = 0; i < array.size(); ++i) {
    array.set(i, (random.uniform(-0.3, 1.3) * tensor.largest() - tensor.zero_point) * tensor.scale);
  }
  return {{"x", array}};
}

}  // namespace npu::test
