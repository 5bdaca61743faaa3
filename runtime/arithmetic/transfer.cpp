#include "runtime/arithmetic/transfer.h"

#include "runtime/arithmetic/real.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

void check_indices(const Array& array, const Upload& target) {
  for (std::int64_t i = 0, count = array.size(); i < count; ++i) {
    const double index = array.get(i);
    if (index >= -target.index_limit && index < target.index_limit) continue;
    throw Error(fmt::format("\"{}\" holds the index {}, but its table has {} rows", target.name,
                            index, target.index_limit),
                fmt::format("Give indices from 0 to {}.", target.index_limit - 1));
  }
}

}  // namespace

void upload(const Array& array, const Upload& target, const Memory& memory) {
  const View& view = target.view;
  if (array.type == ElementType::kString || array.size() != view.rows() * view.channels()) {
    throw Error(fmt::format("\"{}\" has the shape {}, but was compiled with {}", target.name,
                            to_string(array.shape), to_string(view.shape())),
                "Compile the model again, with --precision float if its shapes follow the data.");
  }
  if (target.index_limit > 0) check_indices(array, target);
  const Tensor& tensor = memory.tensors[view.tensor];
  const Axis& last = view.axes.back();
  const bool is_float = array.type == ElementType::kFloat32;
  const float* floats = array.as<float>().data();
  memory.with_elements(view.tensor, [&]<typename T>(T* elements) {
    for (std::int64_t row = 0, rows = view.rows(); row < rows; ++row) {
      const std::int64_t start = view.row_offset(row);
      for (int i = 0; i < last.size; ++i) {
        const std::int64_t source = row * last.size + i;
        elements[start + last.at(i)] =
            static_cast<T>(quantize(is_float ? floats[source] : array.get(source), tensor));
      }
    }
  });
}

void download(const Port& port, const Mosaic& mosaic, const Memory& memory, Array& array) {
  array.reset(port.type, port.shape);
  const bool is_float = array.type == ElementType::kFloat32;
  auto* floats = reinterpret_cast<float*>(array.bytes.data());
  const std::int64_t length = mosaic.shape.back();
  for (const Mosaic::Piece& piece : mosaic.pieces) {
    const View& view = piece.view;
    const Tensor& tensor = memory.tensors[view.tensor];
    const Axis& last = view.axes.back();
    memory.with_elements(view.tensor, [&](const auto* elements) {
      for (std::int64_t row = 0, rows = array.size() / length; row < rows; ++row) {
        const std::int64_t piece_row = row_in_piece(mosaic.shape, row, piece.start, view);
        if (piece_row < 0) continue;
        const std::int64_t source = view.row_offset(piece_row);
        const std::int64_t target = row * length + piece.start.back();
        for (int i = 0; i < last.size; ++i) {
          const float value = dequantize(elements[source + last.at(i)], tensor);
          if (is_float) {
            floats[target + i] = value;
          } else {
            array.set(target + i, value);
          }
        }
      }
    });
  }
}

}  // namespace npu
