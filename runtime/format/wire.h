// Protobuf as it is stored, for a look at untrusted bytes before a parser takes memory for them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace npu {

struct WireField {
  int number = 0;
  std::string_view whole;                   ///< With its tag.
  std::optional<std::uint64_t> varint{};    ///< Where it is one.
  std::optional<std::string_view> bytes{};  ///< Of a string, a message or a packed list.
};

/// Calls `visit` for a message's fields while it returns true. Returns whether that went to the
/// end, which it does not for what is no message. The message is smaller than 2 GiB.
bool for_each_field(std::string_view message, const std::function<bool(const WireField&)>& visit);

/// Its strings and messages, with those that lie up to `depth` levels further in. Counting stops
/// soon after `most`. A string that reads as a message counts as one.
std::int64_t count_parts(std::string_view message, int depth, std::int64_t most);

}  // namespace npu
