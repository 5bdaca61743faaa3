#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace npu {

using Shape = std::vector<std::int64_t>;

/// The product of the sizes. It saturates, so that a limit can be checked on the result.
std::int64_t count_elements(const Shape& shape);

/// The strides, in elements, of a row-major array with no gaps.
Shape dense_strides(const Shape& shape);

/// For example "[1, 3, 640, 640]", with "?" for a negative size, which stands for an unknown one.
std::string to_string(const Shape& shape);

}  // namespace npu
