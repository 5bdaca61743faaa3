#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/devices/cuda/kernels/frames.h"
#include "runtime/devices/device.h"

namespace npu::cuda {

/// Writes a picture as the preprocess kernel takes it, with only the rows that resizing reads.
class PicturePacker {
 public:
  /// Returns how many bytes write() will need. It is cached until the frames' layout changes.
  std::size_t arrange(const Picture& picture, const Preprocessing& steps);

  /// Packs the picture that was last arranged. Its input tensor lies at `target`.
  void write(const Picture& picture, Place target, int bits, std::uint8_t* bytes) const;

 private:
  /// The layout of a component, without its frame's address.
  struct Samples {
    int plane = 0;                ///< The first component that this one is interleaved with.
    std::ptrdiff_t distance = 0;  ///< In bytes from that component.
    int pixel_stride = 0;
    int x_shift = 0;
    int y_shift = 0;

    bool operator==(const Samples&) const = default;
  };

  struct Form {
    Rectangle area;
    int count = 0;
    std::array<Samples, 3> components{};

    bool operator==(const Form&) const = default;
  };

  struct Plane {
    int component;
    std::ptrdiff_t first;  ///< The offset of the bytes that are copied from each row.
    std::ptrdiff_t length;
    std::vector<std::ptrdiff_t> rows;
  };

  static Form form_of(const Frame& frame);
  void add_plane(int plane, const Form& form, const Fit& fit);

  Form form_;
  Rectangle visible_;
  std::vector<PictureTap> taps_;
  std::vector<Plane> planes_;
  std::size_t size_ = 0;
};

}  // namespace npu::cuda
