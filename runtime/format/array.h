// Values as the ONNX model has them: what goes into a binary, and what comes out.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/format/shape.h"

namespace npu {

/// Numbered as in ONNX.
enum class ElementType : std::uint8_t {
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kString = 8,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
};

struct ElementTraits {
  ElementType type;
  std::string_view name;
  char kind;  ///< As in NumPy: 'f', 'i', 'u', 'b' or 'U'.
  int size;   ///< In bytes.
};

std::span<const ElementTraits> element_types();
bool is_element_type(int number);
const ElementTraits& traits(ElementType type);

/// The type to compute in: float32 for float16, and every other type itself.
ElementType working_type(ElementType type);

/// Row-major numbers in someone else's memory.
struct ArrayView {
  ElementType type = ElementType::kFloat32;
  std::span<const std::int64_t> shape;
  const std::uint8_t* bytes = nullptr;

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] double get(std::int64_t index) const;
};

/// A row-major array.
struct Array {
  ElementType type = ElementType::kFloat32;
  Shape shape;
  std::vector<std::uint8_t> bytes;
  std::vector<std::string> strings;  ///< Takes the place of the bytes for ElementType::kString.

  Array() = default;
  /// Filled with zeros.
  Array(ElementType element_type, const Shape& sizes) { reset(element_type, sizes); }

  /// Copies `source`, converting it to the given type.
  Array(const ArrayView& source, ElementType element_type);

  [[nodiscard]] std::int64_t size() const { return count_elements(shape); }
  [[nodiscard]] ArrayView view() const { return {type, shape, bytes.data()}; }
  /// Reuses the memory, and leaves the elements undefined.
  void reset(ElementType element_type, const Shape& sizes);

  /// Not for strings.
  [[nodiscard]] double get(std::int64_t index) const { return view().get(index); }
  /// Integers are rounded and saturated.
  void set(std::int64_t index, double value);
  [[nodiscard]] Array converted(ElementType other) const;

  /// `T` must be the element type.
  template <typename T>
  [[nodiscard]] std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  bool operator==(const Array&) const = default;
};

using NamedArrays = std::map<std::string, Array>;
using NamedViews = std::map<std::string, ArrayView>;

}  // namespace npu
