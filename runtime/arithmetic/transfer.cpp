#include "runtime/arithmetic/transfer.h"

#include "runtime/arithmetic/real.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

void check_indices(const ArrayView& array, const Upload& target) {
  for (std::int64_t i = 0, count = array.size(); i < count; ++i) {
    const double index = array.get(i);
    if (index >= -target.index_limit && index < target.index_limit) continue;
    throw Error(fmt::format("\"{}\" holds the index {}, but its table has {} rows", target.name,
                            index, target.index_limit),
                fmt::format("Give indices from 0 to {}.", target.index_limit - 1));
  }
}

/// Calls `visit(source, target)` with each element's position in the tensor and in the output. Axes
/// from `end` on have size 1. The two before are plain loops, since rows are often short.
template <typename Visit>
void walk_piece(const Concatenation& concatenation, const Concatenation::Piece& piece,
                std::size_t axis, std::size_t end, std::int64_t source, std::int64_t target,
                const Visit& visit) {
  const Axis& outer = piece.view.axes[axis];
  const auto walk_row = [&](const Axis& inner, std::int64_t from, std::int64_t to) {
    const int count = inner.size;
    if (const auto* table = inner.table.data(); !inner.table.empty()) {
      for (int i = 0; i < count; ++i) visit(from + table[i], to + i);
    } else {
      for (std::int64_t i = 0, stride = inner.stride; i < count; ++i)
        visit(from + i * stride, to + i);
    }
  };
  target = target * concatenation.shape[axis] + piece.start[axis];
  if (axis + 1 == end) {
    walk_row(outer, source, target);
  } else if (axis + 2 == end) {
    const std::int64_t length = concatenation.shape[axis + 1];
    target = target * length + piece.start[axis + 1];
    for (int i = 0; i < outer.size; ++i, target += length)
      walk_row(piece.view.axes[axis + 1], source + outer.at(i), target);
  } else {
    for (int i = 0; i < outer.size; ++i)
      walk_piece(concatenation, piece, axis + 1, end, source + outer.at(i), target + i, visit);
  }
}

}  // namespace

void upload(const ArrayView& array, const Upload& target, const Memory& memory) {
  const View& view = target.view;
  if (array.type == ElementType::kString || array.size() != view.rows() * view.channels()) {
    throw Error(fmt::format("\"{}\" has the shape {}, but was compiled with {}", target.name,
                            to_string(Shape(array.shape.begin(), array.shape.end())),
                            to_string(view.shape())),
                "Compile the model again, with --precision float if its shapes follow the data.");
  }
  if (target.index_limit > 0) check_indices(array, target);
  const Tensor& tensor = memory.tensors[view.tensor];
  const Axis single;
  const Axis& outer = view.axes.size() > 1 ? view.axes.end()[-2] : single;
  const Axis& inner = view.axes.back();
  const auto copy = [&]<typename T>(T* elements, const auto& value) {
    // The compiler knows that no store changes these.
    const Tensor steps{.bits = tensor.bits, .scale = tensor.scale, .zero_point = tensor.zero_point};
    const std::int64_t length = inner.size;
    // Finding a row takes divisions, and rows are often short.
    for (std::int64_t row = 0, rows = view.rows(); row < rows;) {
      const std::int64_t first = view.row_offset(row) - outer.at(0);
      for (int index = 0; index < outer.size; ++index, ++row) {
        const std::int64_t start = first + outer.at(index);
        for (std::int64_t i = 0; i < length; ++i)
          elements[start + inner.at(i)] = static_cast<T>(quantize(value(row * length + i), steps));
      }
    }
  };
  memory.with_elements(view.tensor, [&](auto* elements) {
    if (array.type == ElementType::kFloat32) {
      copy(elements, [floats = reinterpret_cast<const float*>(array.bytes)](std::int64_t i) {
        return floats[i];
      });
    } else {
      copy(elements, [&](std::int64_t i) { return array.get(i); });
    }
  });
}

void download(const Port& port, const Concatenation& concatenation, const Memory& memory,
              Array& array) {
  array.reset(port.type, port.shape);
  for (const Concatenation::Piece& piece : concatenation.pieces) {
    const Tensor& tensor = memory.tensors[piece.view.tensor];
    std::size_t end = concatenation.shape.size();
    std::int64_t first = piece.view.offset;
    for (; end > 1 && concatenation.shape[end - 1] == 1; --end)
      first += piece.view.axes[end - 1].at(0);
    memory.with_elements(piece.view.tensor, [&](const auto* elements) {
      const auto copy = [&](const auto& put) {
        walk_piece(concatenation, piece, 0, end, first, 0,
                   [&](std::int64_t source, std::int64_t target) {
                     put(target, dequantize(elements[source], tensor));
                   });
      };
      if (array.type == ElementType::kFloat32) {
        copy([floats = reinterpret_cast<float*>(array.bytes.data())](std::int64_t i, float value) {
          floats[i] = value;
        });
      } else {
        copy([&](std::int64_t i, float value) { array.set(i, value); });
      }
    });
  }
}

}  // namespace npu
