// The device's memory, and the ways of addressing it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/format/shape.h"

namespace npu {

/// Where the indices along one axis of a view lie in its tensor, in elements.
struct Axis {
  int size = 1;
  int stride = 0;
  std::vector<std::int32_t> table{};  ///< Takes the place of the stride where the steps are uneven.

  [[nodiscard]] std::int64_t at(std::int64_t index) const {
    return table.empty() ? index * stride : table[index];
  }
  [[nodiscard]] bool is_contiguous() const { return table.empty() && (stride == 1 || size == 1); }

  bool operator==(const Axis&) const = default;
};

/// An array made of a tensor's elements. Slicing, transposing and repeating only change the view.
struct View {
  int tensor = 0;
  std::int64_t offset = 0;
  std::vector<Axis> axes;

  [[nodiscard]] Shape shape() const;
  [[nodiscard]] int channels() const { return axes.back().size; }
  [[nodiscard]] std::int64_t rows() const;
  /// The position in the tensor of the start of a row, before the last axis is applied.
  [[nodiscard]] std::int64_t row_offset(std::int64_t row) const;

  bool operator==(const View&) const = default;
};

/// A row-major array of unsigned integers, each of which stands for (value − zero_point) × scale.
struct Tensor {
  std::string name;  ///< The name of the ONNX value that it holds.
  Shape shape;       ///< In the order of memory, which for a picture is channels last.
  int bits = 8;      ///< Layers write 8 or 16. The host may also hand over 32.
  float scale = 1;
  int zero_point = 0;
  std::vector<std::uint8_t> constant{};  ///< Empty where it is computed.
  std::optional<View> value{};  ///< The ONNX value, in its own shape. Only reports read this.
  /// What equalization has multiplied each channel of that value by. Empty if not equalized.
  std::vector<float> gains{};
  /// Lossy reuse keeps a pixel until the RMS of its channels' changes is more than this many steps.
  float reuse_threshold = 0;

  [[nodiscard]] std::int64_t size_in_bytes() const { return count_elements(shape) * (bits / 8); }
  /// The largest value. With 32 bits the top bit stays clear, so that differences fit an int.
  [[nodiscard]] int largest() const { return bits == 32 ? 0x7FFFFFFF : (1 << bits) - 1; }
  /// A row is a run along the last axis. Work is shared out by rows.
  [[nodiscard]] std::int64_t rows() const { return count_elements(shape) / shape.back(); }
};

/// A view of the whole of a row-major tensor.
View dense_view(int tensor, const Shape& shape);

struct Interval {
  std::int64_t first = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - first; }
  bool operator==(const Interval&) const = default;
};

/// The positions in its tensor from the view's lowest element to its highest.
Interval span_of(const View& view);

/// An array tiled by views, each of which keeps its own tensor's scale, as after an ONNX Concat.
struct Concatenation {
  struct Piece {
    Shape start;
    View view;
  };
  Shape shape;
  std::vector<Piece> pieces;
};

/// Which row of a piece lies in a row of the whole, or −1 if none does.
std::int64_t row_in_piece(const Shape& whole, std::int64_t row, const Shape& start,
                          const View& piece);

}  // namespace npu
