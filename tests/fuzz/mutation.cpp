#include <array>
#include <vector>

#include "runtime/format/wire.h"
#include "tests/fuzz/targets.h"
#include "tests/support/wire_writing.h"

namespace npu::test {
namespace {

/// A near number, a small one, or one at a power of two, of either sign.
std::uint64_t mutate_number(std::uint64_t number, Random& random) {
  const std::uint64_t nudge = random.below(5) - 2;
  const std::uint64_t power = std::uint64_t{1} << random.below(random.below(4) == 0 ? 64 : 33);
  const std::array<std::uint64_t, 6> choices = {number + nudge, nudge + 2,     2 * number,
                                                number / 2,     power + nudge, nudge - power};
  return choices[random.below(choices.size())];
}

/// As a packed list of numbers.
std::string mutate_list(std::string_view bytes, Random& random) {
  if (bytes.empty()) return to_varint(mutate_number(0, random));
  const std::size_t at = random.below(std::ssize(bytes));
  const std::uint64_t number = mutate_number(static_cast<std::uint8_t>(bytes[at]), random);
  return std::string(bytes).replace(at, random.below(8) == 0 ? 0 : 1,
                                    random.below(8) == 0 ? "" : to_varint(number));
}

}  // namespace

std::string mutate_message(std::string_view message, Random& random) {
  std::vector<WireField> fields;
  const auto keep = [&](const WireField& field) {
    fields.push_back(field);
    return true;
  };
  if (!for_each_field(message, keep) || fields.empty()) return mutate_list(message, random);
  const WireField& field = fields[random.below(std::ssize(fields))];
  const WireField& other = fields[random.below(std::ssize(fields))];
  const std::int64_t way = random.below(24);
  std::string changed(field.whole);
  if (way == 0) {
    changed.clear();
  } else if (way == 1) {
    changed += other.whole;
  } else if (way == 2) {
    changed += varint_field(1 + random.below(16), mutate_number(1, random));
  } else if (way == 3 && other.bytes) {
    changed = delimited_field(field.number + random.below(3), *other.bytes);
  } else if (field.bytes) {
    changed = delimited_field(field.number, mutate_message(*field.bytes, random));
  } else if (field.varint) {
    changed = varint_field(field.number, mutate_number(*field.varint, random));
  } else {
    changed.back() = static_cast<char>(random.below(256));  // A float's sign and exponent.
  }
  return std::string(message).replace(field.whole.data() - message.data(), field.whole.size(),
                                      changed);
}

}  // namespace npu::test
