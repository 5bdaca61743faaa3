// Dense narrow convolutions on Intel's matrix unit. All else is as with AVX-512.
//
// The unit reads rows at even distances, so 32 pixels' windows are first copied into such rows.
// While it sums one panel, the vector unit finishes the one before.
#pragma once

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/devices/cpu/kernels/avx512_epilogue.h"
#include "runtime/devices/cpu/packed_weights.h"

// The tile registers have no type in the compiler, so their instructions are assembly.
#define NPU_TILE_LOAD(tile, address, stride) \
  asm volatile("tileloadd (%0,%1), %%tmm" #tile : : "r"(address), "r"(std::ptrdiff_t{stride}))
#define NPU_TILE_STORE(tile, address)                          \
  asm volatile("tilestored %%tmm" #tile ", (%0,%1)"            \
               :                                               \
               : "r"(address), "r"(std::ptrdiff_t{kCacheLine}) \
               : "memory")
#define NPU_TILE_ADD(sums, rows, weights) \
  asm volatile("tdpbusd %%tmm" #weights ", %%tmm" #rows ", %%tmm" #sums : :)

// NOLINTBEGIN(*-avoid-c-arrays)

namespace npu::cpu::amx {

inline constexpr int kTileRows = 16;
inline constexpr int kMatrixPixels = 2 * kTileRows;
static_assert(kMatrixPixels <= kMostCopiedPixels);

/// Eight tiles of 16 rows of 64 bytes: 0 to 3 for sums, 4 and 5 for windows, 6 and 7 for weights.
struct alignas(kCacheLine) TileShapes {
  std::array<std::uint8_t, 16> header{1};
  std::array<std::uint16_t, 16> bytes{64, 64, 64, 64, 64, 64, 64, 64};
  std::array<std::uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
};

inline void take_unit() {
  static constexpr TileShapes kShapes;
  asm volatile("ldtilecfg %0" : : "m"(kShapes));
}

/// Its eight kilobytes then need not be saved at each change of thread.
inline void release_unit() {
  asm volatile("tilerelease" : :);
}

NPU_AVX512_INLINE void copy_windows(const PackedWeights& weights, const Tiles& tiles, int first,
                                    int count, std::uint8_t* rows) {
  // What a copy writes past its piece is overwritten by the next, or meets weights of 0.
  const std::span<const WindowPiece> pieces = weights.pieces[tiles.in_patches ? 1 : 0];
  std::uint8_t* const* inputs = tiles.addresses + Tiles::kFirstInput * tiles.stride + first;
  const std::ptrdiff_t stride = tiles.stride;
  const std::ptrdiff_t depth = weights.copied_size;
  for (int i = 0; i < count; ++i, rows += depth) {
    std::uint8_t* row = rows;
    for (const auto [input, offset, size] : pieces) {
      const std::uint8_t* source = inputs[input * stride + i] + offset;
      int done = 0;
      do {
        _mm512_storeu_si512(row + done, _mm512_loadu_si512(source + done));
        done += kCacheLine;
      } while (done < size);
      row += size;
    }
  }
  asm volatile("" : : : "memory");
}

/// The sums of a panel that the unit has left, and that are finished a few at a time.
class Sums {
 public:
  NPU_AVX512 Sums(const Epilogue& epilogue, const Panel& any) : epilogue_(epilogue, any) {}

  [[nodiscard]] int count_left() const { return end_ - next_; }

  /// Each quad is four pixels of a block.
  NPU_AVX512_INLINE void finish(int quads) {
    for (const int end = std::min(next_ + quads, end_); next_ < end; ++next_) {
      const int block = next_ & (blocks_ - 1);
      const int pixel = 4 * (next_ >> (blocks_ - 1));
      epilogue_.finish<false>(&values_[block][pixel], block * kBlockChannels,
                              outputs_ + stride_ + pixel, outputs_ + pixel);
    }
  }

  NPU_AVX512_INLINE void take(const Panel& panel, const Tiles& tiles, int first, int pixels) {
    static_assert(Tiles::kOutput == 0 && Tiles::kResidual == 1);
    finish(count_left());
    blocks_ = panel.channels > kBlockChannels ? 2 : 1;
    NPU_TILE_STORE(0, &values_[0][0]);
    if (blocks_ > 1) NPU_TILE_STORE(1, &values_[1][0]);
    if (pixels > kTileRows) NPU_TILE_STORE(2, &values_[0][kTileRows]);
    if (pixels > kTileRows && blocks_ > 1) NPU_TILE_STORE(3, &values_[1][kTileRows]);
    epilogue_.move_to(panel);
    outputs_ = tiles.addresses + first;
    stride_ = tiles.stride;
    next_ = 0;
    end_ = blocks_ * divide_up(pixels, 4);
  }

 private:
  __m512i values_[2][kMatrixPixels];
  avx512::VectorEpilogue epilogue_;
  std::uint8_t* const* outputs_ = nullptr;
  std::ptrdiff_t stride_ = 0;
  int blocks_ = 1;
  int next_ = 0;
  int end_ = 0;
};

NPU_AVX512_INLINE void sum_panel(const Panel& panel, const std::uint8_t* rows, int depth,
                                 int pixels, Sums& earlier) {
  const bool is_broad = panel.channels > kBlockChannels;
  const bool is_tall = pixels > kTileRows;
  const int stride = (is_broad ? 2 : 1) * kBlockChannels * kStepBytes;
  NPU_TILE_LOAD(0, panel.bias.data(), 0);
  if (is_broad) NPU_TILE_LOAD(1, &panel.bias[kBlockChannels], 0);
  if (is_tall) NPU_TILE_LOAD(2, panel.bias.data(), 0);
  if (is_tall && is_broad) NPU_TILE_LOAD(3, &panel.bias[kBlockChannels], 0);
  const int quads = divide_up(earlier.count_left(), depth / kMatrixDepth);
  const std::int8_t* weights = panel.weights;
  for (const std::uint8_t* end = rows + depth; rows != end;
       rows += kMatrixDepth, weights += std::ptrdiff_t{kTileRows} * stride) {
    NPU_TILE_LOAD(4, rows, depth);
    NPU_TILE_LOAD(6, weights, stride);
    NPU_TILE_ADD(0, 4, 6);
    if (is_broad) {
      NPU_TILE_LOAD(7, weights + kCacheLine, stride);
      NPU_TILE_ADD(1, 4, 7);
    }
    if (is_tall) {
      NPU_TILE_LOAD(5, rows + std::ptrdiff_t{kTileRows} * depth, depth);
      NPU_TILE_ADD(2, 5, 6);
      if (is_broad) NPU_TILE_ADD(3, 5, 7);
    }
    earlier.finish(quads);
  }
}

[[gnu::flatten]] NPU_AVX512 inline void multiply_windows(const PackedWeights& weights,
                                                         std::span<const Panel> panels,
                                                         const Tiles& tiles, std::uint8_t* rows) {
  take_unit();
  Sums sums(weights.epilogue, panels[0]);
  for (int first = 0; first < tiles.pixels; first += kMatrixPixels) {
    const int pixels = std::min(tiles.pixels - first, kMatrixPixels);
    copy_windows(weights, tiles, first, round_up(pixels, 4), rows);
    for (const Panel& panel : panels) {
      sum_panel(panel, rows, weights.copied_size, pixels, sums);
      sums.take(panel, tiles, first, pixels);
    }
  }
  sums.finish(sums.count_left());
  release_unit();
}

inline std::int64_t measure_peak(int rounds) {
  constexpr int kProducts = 4;
  take_unit();
  for (int round = 0; round < rounds; round += kProducts) {
    NPU_TILE_ADD(0, 4, 6);
    NPU_TILE_ADD(1, 4, 7);
    NPU_TILE_ADD(2, 5, 6);
    NPU_TILE_ADD(3, 5, 7);
  }
  release_unit();
  return std::int64_t{round_up(rounds, kProducts)} * kTileRows * kBlockChannels * kMatrixDepth;
}

/// Linux lets a process use the unit only after it has asked.
inline bool is_supported() {
  constexpr unsigned kTilesAndBytes = 3U << 24U;
  constexpr int kAskForState = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  constexpr int kTileData = 18;
  unsigned features = 0;
  unsigned ignored = 0;
  return kAvx512Vnni.is_supported() &&
         __get_cpuid_count(7, 0, &ignored, &ignored, &ignored, &features) != 0 &&
         (features & kTilesAndBytes) == kTilesAndBytes &&
         syscall(SYS_arch_prctl, kAskForState, kTileData) == 0;
}

}  // namespace npu::cpu::amx

// NOLINTEND(*-avoid-c-arrays)
