#include "runtime/format/array.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <type_traits>

#include "runtime/support/half.h"

namespace npu {
namespace {

using enum ElementType;

constexpr auto kTraits = std::to_array<ElementTraits>({
    {kFloat32, "float32", 'f', 4},
    {kUint8, "uint8", 'u', 1},
    {kInt8, "int8", 'i', 1},
    {kUint16, "uint16", 'u', 2},
    {kInt16, "int16", 'i', 2},
    {kInt32, "int32", 'i', 4},
    {kInt64, "int64", 'i', 8},
    {kString, "string", 'U', 0},
    {kBool, "bool", 'b', 1},
    {kFloat16, "float16", 'f', 2},
    {kFloat64, "float64", 'f', 8},
    {kUint32, "uint32", 'u', 4},
    {kUint64, "uint64", 'u', 8},
});

/// Calls `function` with a value of the C++ type that stores an element.
template <typename Function>
auto with_storage(ElementType type, const Function& function) {
  switch (type) {
    case kUint8:
    case kBool:
      return function(std::uint8_t{});
    case kInt8:
      return function(std::int8_t{});
    case kUint16:
      return function(std::uint16_t{});
    case kInt16:
      return function(std::int16_t{});
    case kInt32:
      return function(std::int32_t{});
    case kInt64:
      return function(std::int64_t{});
    case kUint32:
      return function(std::uint32_t{});
    case kUint64:
      return function(std::uint64_t{});
    case kFloat16:
      return function(Half{});
    case kFloat64:
      return function(double{});
    case kFloat32:
    case kString:
      break;
  }
  return function(float{});
}

template <typename T>
T convert(double value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    return static_cast<T>(std::nearbyint(value));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace

std::span<const ElementTraits> element_types() {
  return kTraits;
}

bool is_element_type(int number) {
  return std::ranges::any_of(
      kTraits, [&](const ElementTraits& each) { return static_cast<int>(each.type) == number; });
}

const ElementTraits& traits(ElementType type) {
  return *std::ranges::find(kTraits, type, &ElementTraits::type);
}

ElementType working_type(ElementType type) {
  return type == kFloat16 ? kFloat32 : type;
}

void Array::reset(ElementType element_type, const Shape& sizes) {
  type = element_type;
  shape = sizes;
  bytes.resize(size() * traits(type).size);
  strings.resize(type == kString ? size() : 0);
}

std::int64_t ArrayView::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

double ArrayView::get(std::int64_t index) const {
  return with_storage(type, [&](auto element) {
    std::memcpy(&element, &bytes[index * sizeof element], sizeof element);
    return static_cast<double>(element);
  });
}

void Array::set(std::int64_t index, double value) {
  if (type == kBool) value = value != 0 ? 1 : 0;
  with_storage(type, [&](auto element) {
    element = convert<decltype(element)>(value);
    std::memcpy(&bytes[index * sizeof element], &element, sizeof element);
  });
}

Array::Array(const ArrayView& source, ElementType element_type)
    : Array(element_type, Shape(source.shape.begin(), source.shape.end())) {
  if (source.type == type) {
    std::copy_n(source.bytes, bytes.size(), bytes.begin());
    return;
  }
  for (std::int64_t i = 0, count = size(); i < count; ++i) set(i, source.get(i));
}

Array Array::converted(ElementType other) const {
  return other == type ? *this : Array(view(), other);
}

}  // namespace npu
