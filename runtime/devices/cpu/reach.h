#pragma once

#include <array>
#include <optional>

#include "runtime/devices/cpu/pixel_mask.h"
#include "runtime/format/layer.h"

namespace npu::cpu {

/// Which pixels of a layer's output a change in its inputs reaches.
class Reach {
 public:
  /// The layer must outlive this object.
  Reach(const Layer& layer, std::span<const Tensor> tensors);

  /// How many bytes of scratch mark() needs.
  [[nodiscard]] std::size_t scratch_size() const;

  /// Adds to `reached` the output's pixels that read a changed one. `changes` are by tensor.
  void mark(std::span<const PixelMask> changes, std::uint8_t* scratch, PixelMask& reached) const;

 private:
  /// Which of a tensor's pixels each pixel of a view lies in: the sum of one entry from each table.
  struct PixelMap {
    std::array<std::vector<std::int32_t>, 3> tables;
    bool is_identity = false;
  };
  struct Source {
    int tensor;
    /// Absent where an output's pixel may read any of the tensor's.
    std::optional<PixelMap> map{};
    bool is_windowed = false;
  };

  static std::optional<PixelMap> map_pixels(const View& view, const Shape& shape, int axes);
  static void add_mapped(const PixelMap& map, Marks marks, std::uint8_t* target);
  void spread(const std::uint8_t* marks, std::uint8_t* line, std::uint8_t* target) const;

  std::vector<Source> sources_;
  Shape input_;  ///< For a layer with windows.
  Shape output_;
  const Resample* resample_;
  Window rows_;
  Window columns_;
};

}  // namespace npu::cpu
