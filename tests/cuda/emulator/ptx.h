// A kernel's PTX, made ready to interpret.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace npu::emulator {

/// What a GPU would stop at, or get wrong.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr int kLanes = 32;
using Mask = std::uint32_t;
inline constexpr Mask kAllLanes = ~0U;

/// An instruction reads as many low bits of it as its type has.
using Register = std::array<std::uint64_t, kLanes>;

/// The first registers. Numbers in the text get registers too.
enum Fixed : std::uint8_t { kZero, kThread, kBlockX, kBlockY, kBlockZ, kFixedRegisters };

struct Instruction;
using Compute = void (*)(const Instruction&, Register*, Mask);

struct Instruction {
  enum class Kind : std::uint8_t {
    kCompute,
    kLoad,
    kStore,
    kAtomicAdd,
    kBranch,
    kMultiply,
    kBarrier,
    kReturn
  };
  enum class Space : std::uint8_t { kGlobal, kShared, kParameters };

  Kind kind = Kind::kCompute;
  Space space = Space::kGlobal;
  bool is_signed = false;  ///< What is loaded, or the left side of an mma.
  bool negates_guard = false;
  int guard = kZero;  ///< Where it is that, there is none.
  int bytes = 0;      ///< Of each element of an access.
  int elements = 1;
  int address = kZero;
  std::int64_t offset = 0;  ///< From the address. For a branch, its target.
  Compute compute = nullptr;
  std::array<int, 14> operands{};  ///< In the order of the text, without braces and the address.
};

struct Kernel {
  struct Parameter {
    std::size_t offset;
    std::size_t size;
  };

  std::string name;
  std::vector<Parameter> parameters;
  std::size_t shared_bytes = 0;
  std::vector<std::uint64_t> initial;  ///< By register.
  std::vector<Instruction> instructions;
  std::vector<std::string> texts;  ///< By instruction.
};

/// Its name is empty where the module has no such kernel.
Kernel parse_kernel(std::string_view ptx, const std::string& name);

}  // namespace npu::emulator
