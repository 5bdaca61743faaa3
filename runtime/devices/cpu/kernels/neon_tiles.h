// The tiles of a narrow or medium convolution in NEON, and with its later extensions. Those are in
// assembly, so the file needs no compiler option and is safe on any AArch64.
#pragma once

#include "runtime/devices/cpu/kernels/neon_epilogue.h"

namespace npu::cpu::neon {

inline constexpr int kTilePixels = 4;
using Quads = std::array<int32x4_t, 4>;
using Weights = std::array<int8x16_t, 4>;

inline Weights load_weights(const std::int8_t* weights) {
  return {vld1q_s8(weights), vld1q_s8(weights + 16), vld1q_s8(weights + 32),
          vld1q_s8(weights + 48)};
}

/// Loads a step's four bytes into the vector's first lanes. It reads eight bytes.
inline uint8x8_t load_step(const std::uint8_t* inputs) {
  return vld1_u8(inputs);
}

inline uint8x16_t load_signed(const std::uint8_t* inputs) {
  return veorq_u8(vld1q_u8(inputs), vdupq_n_u8(128));
}

/// Adds the products of the inputs' four bytes in lane `kLane` with each channel's four weights.
template <int kLane>
void add_dots(int32x4_t& sums, int8x16_t weights, uint8x16_t inputs) {
  asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.4b[%3]"
      : "+w"(sums)
      : "w"(weights), "w"(inputs), "i"(kLane));
}

/// Takes one step, whose inputs are in lane `kLane`, for each pixel.
template <int kLane, std::size_t kPixels>
[[gnu::always_inline]] inline void add_lane(std::array<Quads, kPixels>& sums,
                                            const std::array<uint8x16_t, kPixels>& inputs,
                                            const std::int8_t* weights) {
#pragma GCC unroll 4
  for (std::ptrdiff_t k = 0; k < 4; ++k) {
    const int8x16_t quad = vld1q_s8(weights + 16 * k);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kPixels; ++i) add_dots<kLane>(sums[i][k], quad, inputs[i]);
  }
}

/// Takes the four steps of a bundle, whose weights are `stride` apart.
template <std::size_t kPixels>
[[gnu::always_inline]] inline void add_lanes(std::array<Quads, kPixels>& sums,
                                             const std::array<uint8x16_t, kPixels>& inputs,
                                             const std::int8_t* weights, std::ptrdiff_t stride) {
  add_lane<0>(sums, inputs, weights);
  add_lane<1>(sums, inputs, weights + stride);
  add_lane<2>(sums, inputs, weights + 2 * stride);
  add_lane<3>(sums, inputs, weights + 3 * stride);
}

template <bool kMedium, int kSteps, int kCount = kTilePixels>
struct TileShape {
  using VectorEpilogue = neon::VectorEpilogue;
  static constexpr int kPixels = kCount;
  static constexpr int kChannels = kBlockChannels;
  static constexpr std::ptrdiff_t kStepSize = kStepBytes * kChannels;
  static constexpr bool kIsMedium = kMedium;
  static constexpr int kBundle = kSteps;
};

using Pixels = std::array<const std::uint8_t*, kTilePixels>;

/// A tile whose sums are in the order of their channels.
template <bool kMedium, int kSteps>
class OrderedTile : public TileShape<kMedium, kSteps> {
 public:
  explicit OrderedTile(const Panel& panel) {
    for (Quads& pixel : sums) {
      for (std::size_t k = 0; k < 4; ++k) pixel[k] = vld1q_s32(&panel.bias[4 * k]);
    }
  }

  void finish(const VectorEpilogue& vector_epilogue, std::uint8_t* const* residuals,
              std::uint8_t* const* outputs) const {
#pragma GCC unroll 4
    for (int i = 0; i < kTilePixels; ++i)
      vector_epilogue.finish<kMedium>(sums[i], residuals + i, outputs[i]);
  }

 protected:
  std::array<Quads, kTilePixels> sums;
};

/// Any kind of layer, with no extension.
template <bool kMedium, bool kDepthwise>
class PlainTile : public OrderedTile<kMedium, 1> {
 public:
  using OrderedTile<kMedium, 1>::OrderedTile;

  template <typename T>
  void add(const Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    const Weights quads = load_weights(weights);
#pragma GCC unroll 4
    for (int i = 0; i < kTilePixels; ++i) {
      if constexpr (kDepthwise) {
        add_channels<T>(this->sums[i], pixels[i] + at, quads);
      } else if constexpr (kMedium) {
        add_words<T>(this->sums[i], vreinterpret_u16_u8(load_step(pixels[i] + at)), quads);
      } else {
        add_bytes(this->sums[i], veor_u8(load_step(pixels[i] + at), vdup_n_u8(128)), quads);
      }
    }
  }

 private:
  static void add_bytes(Quads& sums, uint8x8_t inputs, const Weights& weights) {
    const int8x8_t first = vreinterpret_s8_u16(vdup_lane_u16(vreinterpret_u16_u8(inputs), 0));
    const int8x16_t second = vreinterpretq_s8_u16(vdupq_lane_u16(vreinterpret_u16_u8(inputs), 1));
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      sums[k] = vpadalq_s16(
          sums[k], vmlal_high_s8(vmull_s8(vget_low_s8(weights[k]), first), weights[k], second));
    }
  }

  template <typename T>
  static void add_words(Quads& sums, uint16x4_t inputs, const Weights& weights) {
    const int16x4_t words = vreinterpret_s16_u16(sizeof(T) == 1 ? vand_u16(inputs, vdup_n_u16(0xFF))
                                                                : vshr_n_u16(inputs, kDroppedBits));
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const int16x8_t halves = vreinterpretq_s16_s8(weights[k]);
      sums[k] = vmlal_high_lane_s16(vmlal_lane_s16(sums[k], vget_low_s16(halves), words, 0), halves,
                                    words, 1);
    }
  }

  template <typename T>
  static void add_channels(Quads& sums, const std::uint8_t* inputs, const Weights& weights) {
#pragma GCC unroll 2
    for (std::size_t k = 0; k < 4; k += 2, inputs += 8 * sizeof(T)) {
      const int16x8_t words = vreinterpretq_s16_u16(
          sizeof(T) == 1 ? vmovl_u8(vld1_u8(inputs))
                         : vshrq_n_u16(vreinterpretq_u16_u8(vld1q_u8(inputs)), kDroppedBits));
      const int16x8_t both = vreinterpretq_s16_s64(
          vzip1q_s64(vreinterpretq_s64_s8(weights[k]), vreinterpretq_s64_s8(weights[k + 1])));
      sums[k] = vmlal_s16(sums[k], vget_low_s16(words), vget_low_s16(both));
      sums[k + 1] = vmlal_high_s16(sums[k + 1], words, both);
    }
  }
};

/// A dense narrow layer, with dot products.
class DotTile : public OrderedTile<false, 4> {
 public:
  using OrderedTile::OrderedTile;

  template <typename T>
  void add(const Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    add_lane<0>(sums, load(pixels, at), weights);
  }

  /// Takes four steps from one load, so that sixteen bytes are made signed at once.
  template <typename T>
  void add_bundle(const Pixels& pixels, const std::int32_t* offsets, const std::int8_t* weights) {
    add_lanes(sums, load(pixels, offsets[0]), weights, kStepSize);
  }

 private:
  static std::array<uint8x16_t, kPixels> load(const Pixels& pixels, std::ptrdiff_t at) {
    return {load_signed(pixels[0] + at), load_signed(pixels[1] + at), load_signed(pixels[2] + at),
            load_signed(pixels[3] + at)};
  }
};

/// A depthwise narrow layer, with dot products over two taps. See pair_taps().
class PairTile : public TileShape<false, 2> {
 public:
  explicit PairTile(const Panel& panel) {
    const int32x4x2_t first = vld2q_s32(panel.bias.data());
    const int32x4x2_t second = vld2q_s32(&panel.bias[8]);
    sums_.fill({first.val[0], first.val[1], second.val[0], second.val[1]});
  }

  /// All steps are in bundles.
  template <typename T>
  void add(const Pixels& /*pixels*/, std::ptrdiff_t /*at*/, const std::int8_t* /*weights*/) {}

  template <typename T>
  void add_bundle(const Pixels& pixels, const std::int32_t* offsets, const std::int8_t* weights) {
    const Weights quads = load_weights(weights);
#pragma GCC unroll 4
    for (int i = 0; i < kPixels; ++i) {
      const uint8x16_t first = load_signed(pixels[i] + offsets[0]);
      const uint8x16_t second = load_signed(pixels[i] + offsets[1]);
      const std::array pairs = {vzip1q_u8(first, second), vzip2q_u8(first, second)};
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) {
        asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
            : "+w"(sums_[i][k])
            : "w"(quads[k]), "w"(pairs[k / 2]));
      }
    }
  }

  void finish(const VectorEpilogue& vector_epilogue, std::uint8_t* const* residuals,
              std::uint8_t* const* outputs) const {
#pragma GCC unroll 4
    for (int i = 0; i < kPixels; ++i) {
      const auto& [a, b, c, d] = sums_[i];
      vector_epilogue.finish<false>(
          {vzip1q_s32(a, b), vzip2q_s32(a, b), vzip1q_s32(c, d), vzip2q_s32(c, d)}, residuals + i,
          outputs[i]);
    }
  }

 private:
  std::array<Quads, kPixels> sums_;
};

/// A dense medium layer, as three dot products of digits. See split_digits().
class DigitTile : public TileShape<true, 4, 2> {
 public:
  using Pixels = std::array<const std::uint8_t*, kPixels>;
  static constexpr std::ptrdiff_t kPlaneSize = TileShape::kStepSize;
  static constexpr std::ptrdiff_t kStepSize = kDigitPlanes * kPlaneSize;

  explicit DigitTile(const Panel& panel) : bias_(panel.bias.data()) {}

  template <typename T>
  void add(const Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    add_planes<T>(pixels, at, [&](Sums& sums, const Inputs& inputs, std::ptrdiff_t plane) {
      add_lane<0>(sums, inputs, weights + plane * kPlaneSize);
    });
  }

  template <typename T>
  void add_bundle(const Pixels& pixels, const std::int32_t* offsets, const std::int8_t* weights) {
    add_planes<T>(pixels, offsets[0], [&](Sums& sums, const Inputs& inputs, std::ptrdiff_t plane) {
      add_lanes(sums, inputs, weights + plane * kPlaneSize, kStepSize);
    });
  }

  void finish(const VectorEpilogue& vector_epilogue, std::uint8_t* const* residuals,
              std::uint8_t* const* outputs) const {
#pragma GCC unroll 2
    for (int i = 0; i < kPixels; ++i) {
      Quads whole;
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) {
        // The parts may wrap around, since the whole fits 32 bits.
        const uint32x4_t high = vreinterpretq_u32_s32(highs_[i][k]);
        const uint32x4_t low = vreinterpretq_u32_s32(lows_[i][k]);
        const uint32x4_t middle = high + low - vreinterpretq_u32_s32(differences_[i][k]);
        whole[k] = vreinterpretq_s32_u32((((high << kDigitBits) + middle) << kDigitBits) + low +
                                         vreinterpretq_u32_s32(vld1q_s32(bias_ + 4 * k)));
      }
      vector_epilogue.finish<true>(whole, residuals + i, outputs[i]);
    }
  }

 private:
  using Sums = std::array<Quads, kPixels>;
  using Inputs = std::array<uint8x16_t, kPixels>;

  template <typename T, typename Add>
  void add_planes(const Pixels& pixels, std::ptrdiff_t at, const Add& add_plane) {
    Inputs highs;
    Inputs lows;
#pragma GCC unroll 2
    for (int i = 0; i < kPixels; ++i) {
      lows[i] = vld1q_u8(pixels[i] + at);
      if constexpr (sizeof(T) == 1) {
        highs[i] = vshrq_n_u8(lows[i], kDigitBits);
      } else {
        const uint8x16_t later = vld1q_u8(pixels[i] + at + 16);
        highs[i] = vshrq_n_u8(vuzp2q_u8(lows[i], later), kDroppedBits + kDigitBits - 8);
        lows[i] = vshrn_high_n_u16(vshrn_n_u16(vreinterpretq_u16_u8(lows[i]), kDroppedBits),
                                   vreinterpretq_u16_u8(later), kDroppedBits);
      }
      lows[i] = vandq_u8(lows[i], vdupq_n_u8((1 << kDigitBits) - 1));
    }
    add_plane(highs_, highs, 0);
    add_plane(lows_, lows, 1);
    add_plane(differences_, Inputs{highs[0] - lows[0], highs[1] - lows[1]}, 2);
  }

  const std::int32_t* bias_;
  Sums highs_{};
  Sums lows_{};
  Sums differences_{};
};

/// A dense narrow layer, with i8mm's products of two pixels by two channels.
class MatrixTile : public TileShape<false, 4> {
 public:
  explicit MatrixTile(const Panel& panel) {
    for (std::size_t k = 0; k < kChannelPairs; ++k)
      sums_[0][k] = sums_[1][k] =
          vcombine_s32(vld1_s32(&panel.bias[2 * k]), vld1_s32(&panel.bias[2 * k]));
  }

  /// A single step is half of a product, whose other weights are 0.
  template <typename T>
  void add(const Pixels& pixels, std::ptrdiff_t at, const std::int8_t* weights) {
    const std::array inputs = {vcombine_u8(load_step(pixels[0] + at), load_step(pixels[1] + at)),
                               vcombine_u8(load_step(pixels[2] + at), load_step(pixels[3] + at))};
#pragma GCC unroll 8
    for (int k = 0; k < kChannelPairs; ++k)
      multiply(k, inputs,
               vreinterpretq_s8_u64(vmovl_u32(vreinterpret_u32_s8(vld1_s8(weights + 8 * k)))));
  }

  template <typename T>
  void add_bundle(const Pixels& pixels, const std::int32_t* offsets, const std::int8_t* weights) {
    const auto load = [&](int i) { return vreinterpretq_u64_u8(vld1q_u8(pixels[i] + offsets[0])); };
    const std::array loaded = {load(0), load(1), load(2), load(3)};
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      const auto join = [&](int i) {
        return vreinterpretq_u8_u64(half == 0 ? vzip1q_u64(loaded[i], loaded[i + 1])
                                              : vzip2q_u64(loaded[i], loaded[i + 1]));
      };
      const std::array inputs = {join(0), join(2)};
#pragma GCC unroll 8
      for (int k = 0; k < kChannelPairs; ++k, weights += 16) multiply(k, inputs, vld1q_s8(weights));
    }
  }

  void finish(const VectorEpilogue& vector_epilogue, std::uint8_t* const* residuals,
              std::uint8_t* const* outputs) const {
#pragma GCC unroll 4
    for (int i = 0; i < kPixels; ++i) {
      Quads own;
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) {
        const int64x2_t first = vreinterpretq_s64_s32(sums_[i / 2][2 * k]);
        const int64x2_t second = vreinterpretq_s64_s32(sums_[i / 2][2 * k + 1]);
        own[k] = vreinterpretq_s32_s64(i % 2 == 0 ? vzip1q_s64(first, second)
                                                  : vzip2q_s64(first, second));
      }
      vector_epilogue.finish<false>(own, residuals + i, outputs[i]);
    }
  }

 private:
  static constexpr int kChannelPairs = kChannels / 2;

  void multiply(int pair, const std::array<uint8x16_t, 2>& inputs, int8x16_t weights) {
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      asm(".arch armv8.2-a+dotprod+i8mm\n\tusmmla %0.4s, %1.16b, %2.16b"
          : "+w"(sums_[i][pair])
          : "w"(inputs[i]), "w"(weights));
    }
  }

  std::array<std::array<int32x4_t, kChannelPairs>, 2> sums_;  ///< By pair of pixels.
};

}  // namespace npu::cpu::neon
