// Layers in which each output depends on a whole axis, which a team of threads goes through.
#pragma once

#include "runtime/devices/cuda/kernels/access.cuh"

namespace npu::cuda {

/// A team beyond the last item repeats that one, since all threads must reach the barriers.
class Team {
 public:
  NPU_DEVICE Team(const Teams& teams, Index length)
      : teams_(teams),
        length_(length),
        member_(threadIdx.x / teams.stride % teams.size),
        item_(blockIdx.x * (kBlockThreads / teams.size) +
              threadIdx.x / (teams.stride * teams.size) * teams.stride +
              threadIdx.x % teams.stride) {}

  [[nodiscard]] NPU_DEVICE Index item() const { return std::min(item_, teams_.items - 1); }
  [[nodiscard]] NPU_DEVICE bool leads() const { return member_ == 0 && item_ < teams_.items; }

  /// Gives every member the sum, the largest or the least of `value(i)` along the axis.
  template <typename Value>
  [[nodiscard]] NPU_DEVICE std::int64_t reduce(Reduce::Kind kind, const Value& value) const {
    std::int64_t result = kind == Reduce::Kind::kSum ? 0 : value(0);
#pragma unroll 1
    for (Index i = member_; i < length_; i += teams_.size) result = combine(kind, result, value(i));
    return share(kind, result);
  }

  /// Writes the item's row.
  template <typename Value>
  NPU_DEVICE void store(const Elements<>& output, const Value& value) const {
    if (item_ >= teams_.items) return;
#pragma unroll 1
    for (Index i = member_; i < length_; i += teams_.size)
      output.store(item_ * length_, i, value(i));
  }

 private:
  NPU_DEVICE static std::int64_t combine(Reduce::Kind kind, std::int64_t a, std::int64_t b) {
    if (kind == Reduce::Kind::kSum) return a + b;
    return kind == Reduce::Kind::kMax ? std::max(a, b) : std::min(a, b);
  }

  [[nodiscard]] NPU_DEVICE std::int64_t share(Reduce::Kind kind, std::int64_t result) const {
    __shared__ std::array<std::int64_t, kBlockThreads> results;
#pragma unroll 1
    for (Index distance = teams_.size / 2; distance > 0; distance /= 2) {
      results[threadIdx.x] = result;
      __syncthreads();
      result = combine(kind, result, results[threadIdx.x ^ (distance * teams_.stride)]);
      __syncthreads();
    }
    return result;
  }

  const Teams& teams_;
  Index length_;
  Index member_;
  Index item_;
};

NPU_KERNEL reduce(Bases bases, ReduceArguments arguments) {
  const Elements input(bases, arguments.input);
  const Team team(arguments.teams, input.size(2));
  Index row = team.item();
  const Index channel = arguments.input.axes[3].size.split(row);
  const std::int64_t result = team.reduce(
      arguments.reduce.kind, [&](Index i) { return input.at(input.pixel(0, row, i), channel); });
  if (team.leads())
    Elements(bases, arguments.output).store(team.item(), 0, scale(result, arguments.reduce.factor));
}

NPU_KERNEL softmax(Bases bases, SoftmaxArguments arguments) {
  const Elements input(bases, arguments.input);
  const Team team(arguments.teams, input.channels());
  const Index row = input.row(team.item());
  const auto value = [&](Index i) { return input.at(row, i); };
  const auto largest = static_cast<int>(team.reduce(Reduce::Kind::kMax, value));
  const auto power = [&](Index i) {
    const int distance = largest - value(i);
    return join_powers(load(bases, arguments.coarse, distance >> 8),
                       load(bases, arguments.fine, distance & 255));
  };
  const SoftmaxScaler scaler(arguments.factor, team.reduce(Reduce::Kind::kSum, power));
  team.store(Elements(bases, arguments.output), [&](Index i) { return scaler(power(i)); });
}

NPU_KERNEL normalization(Bases bases, NormalizationArguments arguments) {
  const Elements input(bases, arguments.input);
  const Team team(arguments.teams, input.channels());
  const Index row = input.row(team.item());
  const auto count = static_cast<int>(input.channels());
  const auto value = [&](Index i) { return input.at(row, i); };
  const std::int64_t sum = team.reduce(Reduce::Kind::kSum, value);
  const std::int64_t whole = sum / count;
  const std::int64_t squares = team.reduce(
      Reduce::Kind::kSum, [&](Index i) { return (value(i) - whole) * (value(i) - whole); });
  const Normalizer normalize(sum, squares, count, arguments.epsilon, arguments.shift);
  Index round = team.item();
  const Index own_gain = arguments.gain_count.split(round);
  team.store(Elements(bases, arguments.output), [&](Index i) {
    const Index k = arguments.by_row ? own_gain : i;
    return normalize(value(i), load(bases, arguments.gains, k), load(bases, arguments.offsets, k));
  });
}

}  // namespace npu::cuda
