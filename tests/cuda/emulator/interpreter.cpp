#include "tests/cuda/emulator/interpreter.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace npu::emulator {
namespace {

using Kind = Instruction::Kind;
using Access = GlobalMemory::Access;

/// One block's.
class SharedMemory {
 public:
  explicit SharedMemory(std::size_t size) : bytes_(size), uses_(size) {}

  void start_block() { block_start_ = ++phase_; }
  void pass_barrier() { ++phase_; }

  std::uint8_t* reach(std::size_t offset, std::size_t size, Access access, int thread) {
    if (offset + size > bytes_.size()) throw Fault("an access lies outside shared memory");
    for (std::size_t i = offset; i < offset + size; ++i) {
      auto& [written, read] = uses_[i];
      const auto clashes = [&](const Use& use) {
        return use.phase == phase_ && use.thread != thread;
      };
      if (clashes(written) || (access == Access::kWrite && clashes(read)))
        throw Fault("threads race in shared memory");
      if (access == Access::kWrite) {
        written = {phase_, thread};
      } else {
        if (written.phase < block_start_)
          throw Fault("a read is of what the block has not written");
        read = {phase_, clashes(read) ? kSeveral : thread};
      }
    }
    return &bytes_[offset];
  }

 private:
  static constexpr int kSeveral = -1;
  struct Use {
    int phase = 0;
    int thread = 0;
  };

  std::vector<std::uint8_t> bytes_;
  std::vector<std::pair<Use, Use>> uses_;
  int phase_ = 0;
  int block_start_ = 0;
};

/// The layout is that of "Matrix Fragments for mma.m16n8k32" in NVIDIA's PTX manual.
void multiply_fragments(const Instruction& instruction, Register* registers) {
  const auto operand = [&](int index) -> Register& {
    return registers[instruction.operands[index]];
  };
  std::array<std::array<std::int16_t, 32>, 16> rows{};
  std::array<std::array<std::int16_t, 32>, 8> columns{};
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int i = 0; i < 16; ++i) {
      const auto byte = static_cast<std::uint8_t>(operand(4 + i / 4)[lane] >> i % 4 * 8);
      rows[lane / 4 + (i / 4 % 2 == 0 ? 0 : 8)][lane % 4 * 4 + i % 4 + (i < 8 ? 0 : 16)] =
          instruction.is_signed ? std::int16_t{static_cast<std::int8_t>(byte)} : std::int16_t{byte};
    }
    for (int i = 0; i < 8; ++i) {
      columns[lane / 4][lane % 4 * 4 + i % 4 + (i < 4 ? 0 : 16)] =
          static_cast<std::int8_t>(operand(8 + i / 4)[lane] >> i % 4 * 8);
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    std::array<std::uint64_t, 4> sums{};
    for (int i = 0; i < 4; ++i) {
      const auto& row = rows[lane / 4 + (i < 2 ? 0 : 8)];
      const auto& column = columns[lane % 4 * 2 + i % 2];
      int sum = 0;
      for (int k = 0; k < 32; ++k) sum += row[k] * column[k];
      sums[i] = operand(10 + i)[lane] + sum;
    }
    for (int i = 0; i < 4; ++i) operand(i)[lane] = sums[i];
  }
}

/// Lanes that have branched apart run one path at a time, the one that is furthest behind first,
/// and join where their paths meet.
class Warp {
 public:
  Warp(const Grid& grid, GlobalMemory& memory, SharedMemory& shared, int first_thread)
      : grid_(grid),
        memory_(memory),
        shared_(shared),
        first_thread_(first_thread),
        registers_(grid.kernel->initial.size()) {
    for (std::size_t i = 0; i < registers_.size(); ++i) registers_[i].fill(grid.kernel->initial[i]);
    for (int lane = 0; lane < kLanes; ++lane) registers_[kThread][lane] = first_thread + lane;
  }

  void start(const std::array<unsigned, 3>& block) {
    for (int axis = 0; axis < 3; ++axis) registers_[kBlockX + axis].fill(block[axis]);
    paths_ = {{0, kAllLanes}};
  }

  /// Returns the barrier that it has come to, or −1 when all lanes have returned.
  std::int64_t run() {
    try {
      while (!paths_.empty()) {
        if (follow(take_path())) return place_;
      }
      return -1;
    } catch (const Fault& fault) {
      throw Fault(std::string(fault.what()) + ", in " + grid_.kernel->name +
                  " at: " + grid_.kernel->texts[place_]);
    }
  }

 private:
  struct Path {
    std::int64_t place;
    Mask lanes;
  };

  static bool needs_all_lanes(const Instruction& instruction) {
    return instruction.kind == Kind::kMultiply || instruction.kind == Kind::kBarrier;
  }

  void add_path(std::int64_t place, Mask lanes) {
    if (lanes == 0) return;
    const auto later = std::ranges::lower_bound(paths_, place, {}, &Path::place);
    if (later != paths_.end() && later->place == place) {
      later->lanes |= lanes;
    } else {
      paths_.insert(later, {place, lanes});
    }
  }

  Path take_path() {
    const auto ready = std::ranges::find_if(paths_, [&](const Path& path) {
      return path.lanes == kAllLanes || !needs_all_lanes(grid_.kernel->instructions[path.place]);
    });
    if (ready == paths_.end()) throw Fault("only some lanes come to where all must");
    const Path path = *ready;
    paths_.erase(ready);
    return path;
  }

  [[nodiscard]] Mask guarded(const Instruction& instruction, Mask lanes) const {
    if (instruction.guard == kZero) return lanes;
    Mask passing = 0;
    for (int lane = 0; lane < kLanes; ++lane)
      passing |= static_cast<Mask>(registers_[instruction.guard][lane] & 1) << lane;
    return lanes & (instruction.negates_guard ? ~passing : passing);
  }

  /// Until the path forks, ends or meets another. Returns whether it stopped at a barrier.
  bool follow(Path path) {
    const auto next = std::ranges::upper_bound(paths_, path.place, {}, &Path::place);
    const std::int64_t meeting = next == paths_.end() ? -1 : next->place;
    for (place_ = path.place; place_ != meeting; ++place_) {
      const Instruction& instruction = grid_.kernel->instructions[place_];
      const Mask lanes = guarded(instruction, path.lanes);
      if (instruction.kind == Kind::kCompute) {
        instruction.compute(instruction, registers_.data(), lanes);
      } else if (instruction.kind == Kind::kBranch || instruction.kind == Kind::kReturn) {
        if (lanes == 0) continue;
        if (instruction.kind == Kind::kBranch) add_path(instruction.offset, lanes);
        add_path(place_ + 1, path.lanes & ~lanes);
        return false;
      } else if (!needs_all_lanes(instruction)) {
        access(instruction, lanes);
      } else if (lanes != kAllLanes) {
        break;
      } else if (instruction.kind == Kind::kBarrier) {
        add_path(place_ + 1, lanes);
        return true;
      } else {
        multiply_fragments(instruction, registers_.data());
      }
    }
    add_path(place_, path.lanes);
    return false;
  }

  std::uint8_t* reach(const Instruction& instruction, int lane, Access access) {
    const std::size_t size = std::size_t{1} * instruction.bytes * instruction.elements;
    const std::uint64_t address = registers_[instruction.address][lane] + instruction.offset;
    if ((address & (size - 1)) != 0) throw Fault("an access is off its alignment");
    if (instruction.space == Instruction::Space::kGlobal)
      return memory_.reach(address, size, access);
    const auto offset = static_cast<std::uint32_t>(address);
    if (instruction.space == Instruction::Space::kShared)
      return shared_.reach(offset, size, access, first_thread_ + lane);
    if (access != Access::kRead || offset + size > grid_.parameters.size())
      throw Fault("an access lies outside the parameters");
    return const_cast<std::uint8_t*>(&grid_.parameters[offset]);
  }

  template <typename T>
  void access_as(const Instruction& instruction, Mask lanes) {
    const Access access = instruction.kind == Kind::kLoad    ? Access::kRead
                          : instruction.kind == Kind::kStore ? Access::kWrite
                                                             : Access::kAtomic;
    std::uint8_t* bytes = nullptr;
    // The highest lane goes first, since a GPU promises no order.
    for (std::uint64_t last_address = 0; lanes != 0;) {
      const int lane = std::bit_width(lanes) - 1;
      lanes ^= 1U << lane;
      const std::uint64_t address = registers_[instruction.address][lane];
      if (bytes == nullptr || address != last_address || access != Access::kRead ||
          instruction.space == Instruction::Space::kShared)
        bytes = reach(instruction, lane, access);
      last_address = address;
      for (int i = 0; i < instruction.elements; ++i) {
        std::uint64_t& operand = registers_[instruction.operands[i]][lane];
        auto value = static_cast<T>(operand);
        if (access != Access::kWrite) {
          std::memcpy(&value, bytes + i * sizeof value, sizeof value);
          const auto extended =
              static_cast<std::int64_t>(static_cast<std::make_signed_t<T>>(value));
          operand = instruction.is_signed ? static_cast<std::uint64_t>(extended) : value;
        }
        if (access == Access::kAtomic) value += registers_[instruction.operands[1]][lane];
        if (access != Access::kRead) std::memcpy(bytes + i * sizeof value, &value, sizeof value);
      }
    }
  }

  void access(const Instruction& instruction, Mask lanes) {
    if (instruction.bytes == 1) access_as<std::uint8_t>(instruction, lanes);
    if (instruction.bytes == 2) access_as<std::uint16_t>(instruction, lanes);
    if (instruction.bytes == 4) access_as<std::uint32_t>(instruction, lanes);
    if (instruction.bytes == 8) access_as<std::uint64_t>(instruction, lanes);
  }

  const Grid& grid_;
  GlobalMemory& memory_;
  SharedMemory& shared_;
  int first_thread_;
  std::vector<Register> registers_;
  std::vector<Path> paths_;  ///< By place.
  std::int64_t place_ = 0;
};

void run_block(std::vector<Warp>& warps, SharedMemory& shared, const std::string& name) {
  for (std::int64_t barrier = 0; barrier >= 0; shared.pass_barrier()) {
    barrier = warps[0].run();
    for (std::size_t i = 1; i < warps.size(); ++i) {
      if (warps[i].run() != barrier) throw Fault("only some warps come to a barrier, in " + name);
    }
  }
}

}  // namespace

void run_grid(const Grid& grid, GlobalMemory& memory) {
  memory.begin();
  SharedMemory shared(grid.kernel->shared_bytes);
  std::vector<Warp> warps;
  for (unsigned first = 0; first < grid.threads; first += kLanes)
    warps.emplace_back(grid, memory, shared, first);
  const auto [across, down, deep] = grid.blocks;
  for (std::uint64_t i = std::uint64_t{across} * down * deep; i-- > 0;) {
    shared.start_block();
    for (Warp& warp : warps) {
      warp.start({static_cast<unsigned>(i % across), static_cast<unsigned>(i / across % down),
                  static_cast<unsigned>(i / across / down)});
    }
    run_block(warps, shared, grid.kernel->name);
  }
}

}  // namespace npu::emulator
