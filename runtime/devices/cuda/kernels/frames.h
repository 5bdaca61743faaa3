// What is uploaded and downloaded for each frame of a batch.
#pragma once

#include "runtime/devices/cuda/kernels/operand.h"
#include "runtime/heads/cell_boxes.h"
#include "runtime/preprocess/color.h"

namespace npu::cuda {

/// With more candidates than this, the head's tensors are downloaded instead.
inline constexpr std::uint32_t kMostProposals = 8192;

struct Slot {
  Address picture = 0;    ///< Points at a PictureHeader. 0 where the input is a tensor.
  Address proposals = 0;  ///< In the host's memory. 0 where the host decodes.
  float threshold = 0;
  float least_logit = 0;    ///< No lower logit can pass the threshold.
  std::uint32_t found = 0;  ///< The GPU's count of proposals, which may pass kMostProposals.
};

/// A sample's place is the sum of a row's offset and a column's, in bytes from the header.
struct alignas(kChunkBytes) PictureTap {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  int weight = 0;
};

/// The header is followed, for each component, by the taps of the visible columns and those of the
/// visible rows, and then by the samples.
struct alignas(kChunkBytes) PictureHeader {
  Place target;
  int bits = 8;
  Rectangle visible;
  ColorModel model = ColorModel::kRgb;
  YuvWeights yuv;
  std::array<std::array<std::uint16_t, 256>, 3> values{};  ///< By channel and pixel value.
};

struct PreprocessArguments {
  Divisor width;
  std::uint32_t pixels = 0;
  ColorOrder order = ColorOrder::kRgb;
  int pad_value = 0;
};

struct DecodedLevel {
  Operand boxes;  ///< A row is a cell.
  Operand objectness;
  Operand classes;
  bool has_objectness = false;
  float box_scale = 1;
  float class_scale = 1;
  Divisor width;
  std::uint32_t cells = 0;
  int first_cell = 0;
  CellGeometry geometry;
  CellFunctions functions;
};

/// The second axis of the grid counts the levels.
struct DecodeArguments {
  Stored<DecodedLevel> levels;
};

}  // namespace npu::cuda
