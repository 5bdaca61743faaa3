// Convolutions on the tensor cores. tiles.h describes the layout.
#pragma once

#include "runtime/devices/cuda/kernels/epilogues.cuh"
#include "runtime/devices/cuda/kernels/tensor_cores.cuh"
#include "runtime/devices/cuda/kernels/tiles.h"

namespace npu::cuda {

template <typename Steps, int Planes, int Panels>
class Tile {
 public:
  NPU_DEVICE Tile(const Bases& bases, const TileArguments& arguments)
      : bases_(bases),
        arguments_(arguments),
        sharing_bits_(Panels == 1 ? arguments.sharing_bits : 0),
        first_row_(((blockIdx.x * kBlockWarps + lane_.warp) >> sharing_bits_) * kTileRows),
        first_panel_(blockIdx.y * Panels) {}

  NPU_DEVICE void compute() {
    // Warps that share must all reach the barrier.
    if (sharing_bits_ == 0 && first_row_ >= arguments_.rows) return;
    accumulate();
#pragma unroll
    for (int panel = 0; panel < Panels; ++panel) {
      if (first_panel_ + panel < arguments_.panels) finish(panel);
    }
  }

 private:
  static constexpr int kLaneRows = kTileRows / 8;
  using Sums = typename Epilogue<Steps>::Sums;
  using Words = std::array<std::uint32_t, kChunkBytes / 4>;
  using Inputs = std::array<Words, kLaneRows>;

  /// The top left corner of an output's window.
  struct Corner {
    int y;
    int x;
    Index pixel;
  };

  [[nodiscard]] NPU_DEVICE Index row(int i) const { return first_row_ + lane_.group + 8 * i; }
  [[nodiscard]] NPU_DEVICE Index sharers() const { return 1U << sharing_bits_; }
  [[nodiscard]] NPU_DEVICE Index share() const { return lane_.warp & (sharers() - 1); }

  /// A row beyond the last gets the last row's corner.
  [[nodiscard]] NPU_DEVICE Corner corner_of(Index index) const {
    const PixelPlace place(arguments_.pixels, std::min(index, arguments_.rows - 1));
    const int y = arguments_.down.source(place.y, 0);
    const int x = arguments_.right.source(place.x, 0);
    return {y, x, (place.image * arguments_.input_height + y) * arguments_.input_width + x};
  }

  [[nodiscard]] NPU_DEVICE Chunk chunk_of(Index step) const {
    return load(bases_, arguments_.chunks,
                std::min(step, arguments_.steps - 1) * kStepChunks + lane_.member);
  }

  [[nodiscard]] NPU_DEVICE Words read(const Chunk& chunk, const Corner& corner) const {
    Words words = {chunk.padding, chunk.padding, chunk.padding, chunk.padding};
    if (static_cast<Index>(corner.y + chunk.down) < arguments_.input_height &&
        static_cast<Index>(corner.x + chunk.right) < arguments_.input_width) {
      const Index offset = corner.pixel * chunk.stride + chunk.start;
      words = load<Words>(chunk.place.among_tensors(bases_, blockIdx.z) + offset);
    }
    if constexpr (std::is_same_v<Steps, CurveSteps<0>>) {
      constexpr std::uint32_t kLeft = 0x01010101U * (255 >> kDroppedBits);
#pragma unroll
      for (std::uint32_t& word : words)
        word = (word & chunk.kept) | (word >> kDroppedBits & kLeft & ~chunk.kept);
    }
    return words;
  }

  NPU_DEVICE void accumulate() {
    const auto corners = make_quad([&](int i) { return corner_of(row(i)); });
    Chunk chunk = chunk_of(share());
#pragma unroll 1
    for (Index step = share(); step < arguments_.steps; step += sharers()) {
      const Inputs inputs = make_quad([&](int i) { return read(chunk, corners[i]); });
      // A step ahead, so that the next inputs do not wait for their addresses.
      chunk = chunk_of(step + sharers());
#pragma unroll
      for (int panel = 0; panel < Panels; ++panel) add_step(inputs, step, panel);
    }
  }

  /// A panel beyond the last repeats the last, which spares the loop its branches.
  NPU_DEVICE void add_step(const Inputs& inputs, Index step, int panel) {
    const Index stored = std::min(first_panel_ + panel, arguments_.panels - 1);
    const Address weights = bases_.constants + arguments_.weights.offset;
    const Index first = (stored * arguments_.steps + step) * 2 * Planes * kWarpThreads;
#pragma unroll
    for (int part = 0; part < 2 * Planes; ++part) {
      const auto right = load<Words>(weights, first + part * kWarpThreads + lane_.index);
#pragma unroll
      for (int i = 0; i < kLaneRows; i += 2) {
        const Words& upper = inputs[i];
        const Words& lower = inputs[i + 1];
        SumFragment& sums = sums_[panel][part][i / 2];
        multiply<false>({upper[0], lower[0], upper[1], lower[1]}, {right[0], right[1]}, sums);
        multiply<false>({upper[2], lower[2], upper[3], lower[3]}, {right[2], right[3]}, sums);
      }
    }
  }

  [[nodiscard]] NPU_DEVICE Sums join_planes(int panel, int i) const {
    return make_quad([&](int channel) {
      typename Steps::Sum sum = 0;
#pragma unroll
      for (int plane = Planes - 1; plane >= 0; --plane)
        sum = 256 * sum + sums_[panel][2 * plane + channel / 2][i / 2][i % 2 * 2 + channel % 2];
      return sum;
    });
  }

  [[nodiscard]] NPU_DEVICE bool finishes(int i) const { return (i & (sharers() - 1)) == share(); }

  /// Each warp gets the whole sums of the rows that it finishes.
  NPU_DEVICE void exchange(std::array<Sums, kLaneRows>& sums) const {
    __shared__ std::array<std::array<typename Steps::Sum, kBlockThreads>, 1UL * kLaneRows * kQuad>
        shared;
#pragma unroll
    for (int k = 0; k < kLaneRows * kQuad; ++k) shared[k][threadIdx.x] = sums[k / kQuad][k % kQuad];
    __syncthreads();
    for (Index other = 1; other < sharers(); ++other) {
#pragma unroll
      for (int k = 0; k < kLaneRows * kQuad; ++k) {
        if (finishes(k / kQuad))
          sums[k / kQuad][k % kQuad] += shared[k][threadIdx.x ^ (other * kWarpThreads)];
      }
    }
  }

  NPU_DEVICE void finish(int panel) const {
    auto sums = make_quad([&](int i) { return join_planes(panel, i); });
    if (sharing_bits_ != 0) exchange(sums);
    const Index channel = (first_panel_ + panel) * kPanelChannels + lane_.member * kQuad;
    if (channel >= arguments_.epilogue.output.axes[3].size.value) return;
    const Epilogue<Steps> epilogue(bases_, arguments_.epilogue, channel);
#pragma unroll
    for (int i = 0; i < kLaneRows; ++i) {
      if (row(i) < arguments_.rows && finishes(i)) epilogue.finish(row(i), sums[i]);
    }
  }

  const Bases& bases_;
  const TileArguments& arguments_;
  Lane lane_;
  Index sharing_bits_;
  Index first_row_;
  Index first_panel_;
  /// By panel, half of a plane, and pair of the lane's rows.
  std::array<std::array<std::array<SumFragment, kLaneRows / 2>, 2UL * Planes>, Panels> sums_{};
};

NPU_KERNEL narrow_tiles_1(Bases bases, TileArguments arguments) {
  Tile<CurveSteps<8>, 1, 1>(bases, arguments).compute();
}

NPU_KERNEL narrow_tiles_2(Bases bases, TileArguments arguments) {
  Tile<CurveSteps<8>, 1, 2>(bases, arguments).compute();
}

NPU_KERNEL narrow_tiles_3(Bases bases, TileArguments arguments) {
  Tile<CurveSteps<8>, 1, 3>(bases, arguments).compute();
}

NPU_KERNEL narrow_tiles_4(Bases bases, TileArguments arguments) {
  Tile<CurveSteps<8>, 1, 4>(bases, arguments).compute();
}

NPU_KERNEL medium_tiles_1(Bases bases, TileArguments arguments) {
  Tile<CurveSteps<0>, kWidePlanes, 1>(bases, arguments).compute();
}

NPU_KERNEL wide_tiles_1(Bases bases, TileArguments arguments) {
  Tile<WideSteps, kWidePlanes, 1>(bases, arguments).compute();
}

}  // namespace npu::cuda
