#include "runtime/format/wire.h"

#include <google/protobuf/io/coded_stream.h>

namespace npu {

bool for_each_field(std::string_view message, const std::function<bool(const WireField&)>& visit) {
  enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(message.data()),
                                            static_cast<int>(message.size()));
  for (int start = 0; start < std::ssize(message); start = in.CurrentPosition()) {
    const std::uint32_t tag = in.ReadTag();
    const std::uint32_t type = tag & 7U;
    WireField field{static_cast<int>(tag >> 3U)};
    int size = type == kFixed64 ? 8 : 4;
    if (field.number == 0 || (type > kDelimited && type != kFixed32) ||
        (type == kDelimited && !in.ReadVarintSizeAsInt(&size)))
      return false;
    if (!(type == kVarint ? in.ReadVarint64(&field.varint.emplace()) : in.Skip(size))) return false;
    field.whole = message.substr(start, in.CurrentPosition() - start);
    if (type == kDelimited) field.bytes = field.whole.substr(field.whole.size() - size);
    if (!visit(field)) return false;
  }
  return true;
}

std::int64_t count_parts(std::string_view message, int depth, std::int64_t most) {
  std::int64_t count = 0;
  for_each_field(message, [&](const WireField& field) {
    if (field.bytes) ++count;
    if (field.bytes && depth > 0) count += count_parts(*field.bytes, depth - 1, most - count);
    return count <= most;
  });
  return count;
}

}  // namespace npu
