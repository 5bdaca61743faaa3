// A convolution's output pixels, in portions for one task each.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/devices/cpu/pixel_mask.h"
#include "runtime/format/layer.h"

namespace npu::cpu {

/// An inner pixel's window lies wholly inside the input. A chunk has only those, or none of them.
class Chunks {
 public:
  static constexpr int kBorderPixels = 48;

  /// Pixels that follow each other in a row or, where memory has no gap between rows, in several.
  struct Run {
    int image;
    int y;
    int x;
    int length;
  };
  struct Chunk {
    bool is_border = false;
    int pixels = 0;
    int first_run = 0;
    int runs = 0;
  };

  /// A chunk will have up to `inner_pixels`.
  Chunks(const Layer& layer, Shape output, int inner_pixels);

  [[nodiscard]] bool has_border() const;

  /// Lists the pixels of some lines that the mask marks, or all for an empty mask. Lines count
  /// through the images.
  void select(Marks mask, Interval lines);

  /// Makes room for any mask over so many lines, so that select() then allocates nothing.
  void reserve(std::int64_t lines);

  [[nodiscard]] std::int64_t pixels() const { return pixels_; }

  [[nodiscard]] std::span<const Chunk> all() const { return chunks_; }
  [[nodiscard]] std::span<const Run> runs(const Chunk& chunk) const {
    return std::span(runs_[chunk.is_border ? 1 : 0]).subspan(chunk.first_run, chunk.runs);
  }

 private:
  void add(Chunk& chunk, Run run);
  void add_masked(Chunk& chunk, const Run& run, const std::uint8_t* row_mask);
  void close(Chunk& chunk);

  Shape shape_;
  Interval inner_rows_;
  Interval inner_columns_;
  int inner_pixels_;
  bool joins_rows_;
  std::int64_t pixels_ = 0;
  std::vector<Chunk> chunks_;
  std::array<std::vector<Run>, 2> runs_;
};

}  // namespace npu::cpu
