// Protobuf by hand, for messages that no schema would allow.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace npu::test {

inline std::string to_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7U) bytes += static_cast<char>(value | 128U);
  return bytes + static_cast<char>(value);
}

inline std::string varint_field(std::uint64_t number, std::uint64_t value) {
  return to_varint(8 * number) + to_varint(value);
}

inline std::string delimited_field(std::uint64_t number, std::string_view bytes) {
  return to_varint(8 * number + 2) + to_varint(bytes.size()) + std::string(bytes);
}

}  // namespace npu::test
