// Protobuf as it is stored, for a look at untrusted bytes before a parser takes memory for them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace npu {

struct WireField {
  int number = 0;
  std::string_view whole;                   ///< The field's bytes, with its tag.
  std::optional<std::uint64_t> varint{};    ///< Set for a varint field.
  std::optional<std::string_view> bytes{};  ///< Set for a string, a message or a packed list.
};

/// Calls `visit` for a message's fields while it returns true. Returns whether it reached the end,
/// which it does not for malformed bytes. The message must be smaller than 2 GiB.
bool for_each_field(std::string_view message, const std::function<bool(const WireField&)>& visit);

/// Counts a message's strings and submessages, up to `depth` levels further in. Counting stops soon
/// after `most`. A string that parses as a message counts as a message.
std::int64_t count_parts(std::string_view message, int depth, std::int64_t most);

/// The first limit that the model exceeds, such as "more than 100,000 nodes".
std::optional<std::string_view> find_excess(std::string_view onnx);

/// Why ONNX Runtime might open a file for the model, such as "names a file of weights".
std::optional<std::string_view> find_outside_reference(std::string_view onnx);

}  // namespace npu
