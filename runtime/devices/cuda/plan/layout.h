#pragma once

#include <span>
#include <vector>

#include "runtime/devices/cuda/kernels/arguments.h"
#include "runtime/format/model.h"

namespace npu::cuda {

/// Where a model's tensors and constants lie on the GPU, and how kernels are told.
class Layout {
 public:
  /// The model must outlive the layout.
  explicit Layout(const Model& model);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Tensor& tensor(int index) const { return model_.tensors[index]; }
  [[nodiscard]] const std::vector<Place>& places() const { return places_; }
  /// The bytes that the tensors of one frame take.
  [[nodiscard]] std::int64_t frame_bytes() const { return frame_bytes_; }
  std::vector<std::uint8_t> take_constants() { return std::move(constants_); }

  template <typename T>
  Stored<T> store(const std::vector<T>& values) {
    return {store_bytes(std::as_bytes(std::span(values)))};
  }

  /// An operand with the view's own axes, at most four. Missing ones are added in front.
  Operand axes_of(const View& view);
  /// An operand with the view's last axis and order of rows, and the other axes joined.
  Operand rows_of(const View& view);
  Operand output_of(const Layer& layer);

  /// Room for rows that are quantized as `like` is. It lasts until forget_temporaries().
  Operand add_temporary(const Tensor& like, std::int64_t rows, int channels);
  void forget_temporaries() { used_ = lasting_bytes_; }

 private:
  std::uint32_t store_bytes(std::span<const std::byte> bytes);
  Operand describe(const View& view, const Tensor& tensor, Place place);

  const Model& model_;
  std::vector<Place> places_;
  std::vector<std::uint8_t> constants_;
  std::int64_t lasting_bytes_ = 0;
  std::int64_t used_ = 0;
  std::int64_t frame_bytes_ = 0;
};

Quads quads_of(std::int64_t rows, std::int64_t channels);

/// For an output that is batch × height × width × channels.
Pixels pixels_of(const Shape& shape);

/// The input is the layer's first, and the quads are its output's.
WindowArguments window_of(Layout& layout, const Layer& layer, const Window& down,
                          const Window& right);

}  // namespace npu::cuda
