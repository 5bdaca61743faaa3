#pragma once

#include <array>
#include <optional>

#include "runtime/devices/cpu/pixel_mask.h"
#include "runtime/format/layer.h"

namespace npu::cpu {

/// Which pixels of a layer's output the changes in its inputs reach. The changes are by tensor.
class Reach {
 public:
  enum class Extent : std::uint8_t { kNone, kSome, kAll };

  /// The layer must outlive this object.
  Reach(const Layer& layer, std::span<const Tensor> tensors);

  [[nodiscard]] Extent extent(std::span<const PixelChanges> changes) const;

  /// How many bytes of scratch mark() needs.
  [[nodiscard]] std::size_t scratch_size() const { return input_.width; }

  /// Writes the marks of one of the output's lines, where the extent is not kAll.
  void mark(std::span<const PixelChanges> changes, std::int64_t line, std::uint8_t* scratch,
            std::uint8_t* marks) const;

 private:
  /// Which of a tensor's pixels each pixel of a view lies in: the sum of one entry from each table.
  struct PixelMap {
    std::array<std::vector<std::int64_t>, 3> tables;
    bool has_even_columns = false;  ///< Whether the last table counts from 0.

    void add_line(Marks marks, std::int64_t image, std::int64_t y, std::uint8_t* target) const;
  };
  struct Source {
    int tensor;
    /// Absent where an output's pixel may read any of the tensor's.
    std::optional<PixelMap> map{};
    bool is_windowed = false;
  };

  static std::optional<PixelMap> map_pixels(const View& view, const Shape& shape, int axes);
  void spread_along(Marks line, std::uint8_t* target) const;

  std::vector<Source> sources_;
  MapLines input_;  ///< It counts only for a layer with windows.
  MapLines output_;
  const Resample* resample_;
  Window rows_;
  Window columns_;
  bool has_windows_ = false;
};

}  // namespace npu::cpu
