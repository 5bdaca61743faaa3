#include "runtime/devices/cuda/plan/packing.h"

#include <limits>

#include "runtime/format/limits.h"

namespace npu::cuda {
namespace {

/// With more bytes in a window, a plane's sum could wrap around, which spoils a wide convolution.
constexpr std::int64_t kMostWideBytes = std::numeric_limits<std::int32_t>::max() / (255 * 128);
constexpr std::int64_t kMostUnfoldedBytes = std::int64_t{1} << 30;

/// An input, described for reading it in chunks.
struct Source {
  const View* view;
  const Tensor* tensor;
  int first_weight;  ///< The index of its first weight within a tap.
  int elements;      ///< In one pixel.
  bool is_copied;
  Place place{};
  std::int64_t start = 0;  ///< In elements, as the stride is.
  std::int64_t stride = 0;

  [[nodiscard]] int element_bytes() const { return tensor->bits / 8; }
  [[nodiscard]] int chunk_elements() const { return kChunkBytes / element_bytes(); }
  [[nodiscard]] int chunks() const { return divide_up(elements, chunk_elements()); }
};

/// Says where the source lies, if its pixels are evenly apart and start on chunks. The last chunk
/// of a pixel may take in other channels, whose weights are 0.
bool find_in_place(const Layout& layout, Source& source) {
  const View& view = *source.view;
  std::int64_t pixels = 1;
  for (int i = 2; i >= 0; --i) {
    const Axis& axis = view.axes[i];
    if (pixels == 1) source.stride = axis.size > 1 ? axis.stride : 0;
    if (!axis.table.empty() || (axis.size > 1 && axis.stride != pixels * source.stride))
      return false;
    pixels *= axis.size;
  }
  source.place = layout.places()[view.tensor];
  source.start = view.offset;
  const int unit = source.chunk_elements();
  return source.tensor->constant.empty() && view.axes[3].is_contiguous() && source.stride >= 0 &&
         source.start % unit == 0 && source.stride % unit == 0 &&
         source.start + (pixels - 1) * source.stride + round_up(source.elements, unit) <=
             count_elements(source.tensor->shape);
}

class ChunkLister {
 public:
  ChunkLister(Layout& layout, const Layer& layer, const Convolution& convolution)
      : layout_(layout),
        convolution_(convolution),
        output_(layout.tensor(layer.output).shape),
        read_(layer.inputs[0].shape()),
        channels_(count_channels(layer.inputs)),
        is_wide_(std::holds_alternative<WideKernel>(convolution.kernel)),
        list_{.down = convolution.rows, .right = convolution.columns} {
    int first = 0;
    for (const View& view : layer.inputs) {
      Source& source = sources_.emplace_back(
          Source{&view, &layout.tensor(view.tensor), first, view.channels(), false});
      source.is_copied = !find_in_place(layout, source);
      first += view.channels();
    }
    // A picture's few channels would leave most of each chunk empty.
    Source& only = sources_[0];
    unfolds_ = sources_.size() == 1 && only.is_copied && 2 * only.elements <= only.chunk_elements();
    if (unfolds_) {
      only.elements *= taps();
      list_.down = list_.right = {};
      read_ = output_;
    }
    list_.height = read_[1];
    list_.width = read_[2];
  }

  [[nodiscard]] bool fits() const {
    std::int64_t bytes = 0;
    for (const Source& source : sources_) {
      const std::int64_t in_pixel = std::int64_t{source.chunks()} * kChunkBytes;
      if (source.is_copied && in_pixel * pixels() > kMostUnfoldedBytes) return false;
      bytes += in_pixel * taps();
    }
    return output_[3] <= std::int64_t{kMostBlocksY} * kPanelChannels &&
           bytes <= (is_wide_ ? kMostWideBytes : kMaxRun);
  }

  Chunks list() {
    for (Source& source : sources_) {
      if (source.is_copied) copy(source);
    }
    for (int tap = 0; tap < taps(); ++tap) {
      for (const Source& source : sources_) {
        for (int i = 0; i < source.chunks(); ++i)
          add_chunk(source, tap, i * source.chunk_elements());
      }
    }
    // What fills the last step lies outside every picture, and so is never read.
    list_.chunks.resize(round_up<std::size_t>(list_.chunks.size(), kStepChunks),
                        {.down = -2 * static_cast<int>(kMaxElements)});
    list_.meanings.resize(list_.chunks.size() * kChunkBytes);
    return std::move(list_);
  }

 private:
  [[nodiscard]] int taps() const { return list_.down.size * list_.right.size; }
  [[nodiscard]] std::int64_t pixels() const { return read_[0] * read_[1] * read_[2]; }

  void copy(Source& source) {
    const int length = source.chunks() * source.chunk_elements();
    const Window right = unfolds_ ? convolution_.columns : Window{};
    const WindowArguments arguments{quads_of(pixels(), length),
                                    pixels_of(read_),
                                    layout_.axes_of(*source.view),
                                    layout_.add_temporary(*source.tensor, pixels(), length),
                                    unfolds_ ? convolution_.rows : Window{},
                                    right,
                                    Divisor::of(right.size)};
    list_.unfoldings.emplace_back("unfold", arguments, arguments.quads.count);
    source.place = arguments.output.place;
    source.start = 0;
    source.stride = length;
  }

  void add_chunk(const Source& source, int tap, int first) {
    const int down = tap / list_.right.size * list_.down.dilation;
    const int right = tap % list_.right.size * list_.right.dilation;
    const int size = source.element_bytes();
    const int zero = source.tensor->zero_point;
    const bool drops_bits = size == 2 && !is_wide_;
    const std::int64_t start = source.start + (down * list_.width + right) * source.stride + first;
    list_.chunks.push_back({source.place, static_cast<std::uint32_t>(start * size),
                            static_cast<std::uint32_t>(source.stride * size), down, right,
                            zero * (size == 1 ? 0x01010101U : 0x00010001U),
                            drops_bits ? 0xFF00FF00U : ~0U});
    const int dropped = drops_bits ? kDroppedBits : 0;
    for (int i = first; i < first + source.chunk_elements(); ++i) {
      const int weight = tap * channels_ + source.first_weight + i;
      if (i >= source.elements) {
        list_.meanings.resize(list_.meanings.size() + size);
      } else if (size == 1) {
        list_.meanings.push_back({weight, is_wide_ ? widening(8) : 1, zero});
      } else {
        list_.meanings.push_back({weight, 1, (zero & 255) >> dropped});
        list_.meanings.push_back({weight, 256 >> dropped, zero >> 8});
      }
    }
  }

  Layout& layout_;
  const Convolution& convolution_;
  const Shape& output_;
  Shape read_;  ///< The shape of the pictures that the chunks come from.
  int channels_;
  bool is_wide_;
  bool unfolds_ = false;
  std::vector<Source> sources_;
  Chunks list_;
};

}  // namespace

std::optional<Chunks> list_chunks(Layout& layout, const Layer& layer,
                                  const Convolution& convolution) {
  if (convolution.groups > 1) return std::nullopt;
  ChunkLister lister(layout, layer, convolution);
  return lister.fits() ? std::optional(lister.list()) : std::nullopt;
}

}  // namespace npu::cuda
