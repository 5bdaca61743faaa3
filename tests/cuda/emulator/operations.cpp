#include "tests/cuda/emulator/operations.h"

#include <bit>
#include <cmath>
#include <map>
#include <type_traits>

namespace npu::emulator {
namespace {

using std::int16_t, std::int32_t, std::int64_t, std::uint16_t, std::uint32_t, std::uint64_t;
using Bits = uint64_t;
using Table = std::map<std::string, Compute>;

template <typename T>
T from_bits(Bits bits) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <typename T>
Bits to_bits(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<uint32_t>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<Bits>(value);
  } else {
    return static_cast<Bits>(value);
  }
}

template <typename Function, typename Result, typename... Operands>
Compute adapt(Result (Function::* /*call*/)(Operands...) const) {
  return [](const Instruction& instruction, Register* registers, Mask mask) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      Register& result = registers[instruction.operands[0]];
      const std::array sources = {registers[instruction.operands[I + 1]].data()...};
      for (int lane = 0; lane < kLanes; ++lane) {
        if (mask == kAllLanes || (mask >> lane & 1) != 0)
          result[lane] = to_bits(Function{}(from_bits<Operands>(sources[I][lane])...));
      }
    }(std::index_sequence_for<Operands...>{});
  };
}

/// Does in each lane what a lambda does, whose parameters say how the operands are read.
template <typename Function>
Compute lanes(Function /*function*/) {
  return adapt<Function>(&Function::operator());
}

template <typename T>
void add_comparisons(Table& table, const std::string& type) {
  table["setp.eq." + type] = lanes([](T a, T b) { return a == b; });
  table["setp.ne." + type] = lanes([](T a, T b) { return a < b || a > b; });
  table["setp.lt." + type] = lanes([](T a, T b) { return a < b; });
  table["setp.le." + type] = lanes([](T a, T b) { return a <= b; });
  table["setp.gt." + type] = lanes([](T a, T b) { return a > b; });
  table["setp.ge." + type] = lanes([](T a, T b) { return a >= b; });
}

/// Those whose low bits do not depend on the type.
void add_any_width(Table& table, const std::string& type) {
  table["mov." + type] = lanes([](Bits a) { return a; });
  table["selp." + type] = lanes([](Bits a, Bits b, Bits c) { return (c & 1) != 0 ? a : b; });
  if (type[0] == 'f') return;
  table["add." + type] = lanes([](Bits a, Bits b) { return a + b; });
  table["sub." + type] = lanes([](Bits a, Bits b) { return a - b; });
  table["neg." + type] = lanes([](Bits a) { return -a; });
  table["mul.lo." + type] = lanes([](Bits a, Bits b) { return a * b; });
  table["mad.lo." + type] = lanes([](Bits a, Bits b, Bits c) { return a * b + c; });
  table["and." + type] = lanes([](Bits a, Bits b) { return a & b; });
  table["or." + type] = lanes([](Bits a, Bits b) { return a | b; });
  table["xor." + type] = lanes([](Bits a, Bits b) { return a ^ b; });
  table["not." + type] = lanes([](Bits a) { return ~a; });
}

template <typename T>
T nonzero(T divisor) {
  if (divisor == 0) throw Fault("a division by zero");
  return divisor;
}

constexpr Bits low_bits(uint32_t count) {
  return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1;
}

template <typename T>
void add_integer(Table& table, const std::string& type) {
  add_any_width(table, type);
  add_comparisons<T>(table, type);
  table["min." + type] = lanes([](T a, T b) { return a < b ? a : b; });
  table["max." + type] = lanes([](T a, T b) { return a < b ? b : a; });
  table["div." + type] = lanes([](T a, T b) { return a / nonzero(b); });
  table["rem." + type] = lanes([](T a, T b) { return a % nonzero(b); });
  table["mul.wide." + type] = lanes([](T a, T b) { return to_bits(a) * to_bits(b); });
  table["mad.wide." + type] = lanes([](T a, T b, Bits c) { return to_bits(a) * to_bits(b) + c; });
  // A shift by the width or more shifts all out.
  table["shl." + type] = lanes([](Bits a, uint32_t by) { return by < 64 ? a << by : 0; });
  table["shr." + type] = lanes([](T a, uint32_t by) {
    using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    return by < 64 ? Wide{a} >> by : Wide{a} >> 63 >> 1;
  });
  for (const char* to : {"s16", "s32", "s64", "u16", "u32", "u64"})
    table[std::string("cvt.") + to + "." + type] = lanes([](T a) { return a; });
  table["cvt.rn.f32." + type] = lanes([](T a) { return static_cast<float>(a); });
  table["cvt.rn.f64." + type] = lanes([](T a) { return static_cast<double>(a); });
}

/// Only those that say how they round, which the machine code may therefore not fuse.
template <typename T>
void add_real(Table& table, const std::string& type) {
  add_any_width(table, type);
  add_comparisons<T>(table, type);
  table["setp.ltu." + type] = lanes([](T a, T b) { return !(a >= b); });
  table["setp.leu." + type] = lanes([](T a, T b) { return !(a > b); });
  table["setp.gtu." + type] = lanes([](T a, T b) { return !(a <= b); });
  table["setp.geu." + type] = lanes([](T a, T b) { return !(a < b); });
  table["add.rn." + type] = lanes([](T a, T b) { return a + b; });
  table["sub.rn." + type] = lanes([](T a, T b) { return a - b; });
  table["mul.rn." + type] = lanes([](T a, T b) { return a * b; });
  table["div.rn." + type] = lanes([](T a, T b) { return a / b; });
  table["rcp.rn." + type] = lanes([](T a) { return 1 / a; });
  table["neg." + type] = lanes([](T a) { return -a; });
  table["min." + type] = lanes([](T a, T b) { return std::fmin(a, b); });
  table["max." + type] = lanes([](T a, T b) { return std::fmax(a, b); });
}

Bits permute_bytes(uint32_t low, uint32_t high, uint32_t choices) {
  Bits result = 0;
  for (int i = 0; i < 4; ++i, choices >>= 4) {
    const Bits byte = (Bits{high} << 32 | low) >> (choices & 7) * 8 & 255;
    result |= ((choices & 8) == 0 ? byte : (byte >> 7) * 255) << 8 * i;
  }
  return result;
}

template <int Width>
void part(const Instruction& instruction, Register* registers, Mask mask) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if ((mask >> lane & 1) == 0) continue;
    const Bits whole = registers[instruction.operands[2]][lane];
    registers[instruction.operands[0]][lane] = whole;
    registers[instruction.operands[1]][lane] = whole >> Width;
  }
}

Table make_table() {
  Table table;
  add_integer<std::int8_t>(table, "s8");
  add_integer<int16_t>(table, "s16");
  add_integer<int32_t>(table, "s32");
  add_integer<int64_t>(table, "s64");
  for (const std::string letter : {"u", "b"}) {
    add_integer<uint16_t>(table, letter + "16");
    add_integer<uint32_t>(table, letter + "32");
    add_integer<uint64_t>(table, letter + "64");
  }
  add_any_width(table, "pred");
  add_real<float>(table, "f32");
  add_real<double>(table, "f64");
  table["cvt.f64.f32"] = lanes([](float a) { return double{a}; });
  table["cvt.rn.f32.f64"] = lanes([](double a) { return static_cast<float>(a); });
  table["cvta.to.global.u64"] = table["cvta.global.u64"] = table["mov.u64"];
  table["bfi.b32"] = table["bfi.b64"] =
      lanes([](Bits field, Bits into, uint32_t at, uint32_t count) {
        return (into & ~(low_bits(count) << at)) | (field & low_bits(count)) << at;
      });
  table["bfe.u32"] = table["bfe.u64"] =
      lanes([](Bits from, uint32_t at, uint32_t count) { return from >> at & low_bits(count); });
  table["prmt.b32"] =
      lanes([](uint32_t a, uint32_t b, uint32_t c) { return permute_bytes(a, b, c); });
  table["dp2a.lo.u32.u32"] = lanes([](uint32_t a, uint32_t b, uint32_t sum) {
    return sum + (a & 65535) * (b & 255) + (a >> 16) * (b >> 8 & 255);
  });
  table["join.b32"] = lanes([](uint16_t low, uint16_t high) { return Bits{high} << 16 | low; });
  table["join.b64"] = lanes([](uint32_t low, uint32_t high) { return Bits{high} << 32 | low; });
  table["part.b32"] = part<16>;
  table["part.b64"] = part<32>;
  return table;
}

}  // namespace

Compute find_operation(const std::vector<std::string>& parts) {
  static const Table kTable = make_table();
  std::string name = parts[0];
  for (std::size_t i = 1; i < parts.size(); ++i) name += "." + parts[i];
  const auto found = kTable.find(name);
  if (found == kTable.end()) throw Fault("the emulator does not know the instruction " + name);
  return found->second;
}

}  // namespace npu::emulator
