#include "runtime/devices/cpu/tile_addresses.h"

#include <algorithm>
#include <cstring>

#include "runtime/arithmetic/row.h"
#include "runtime/devices/cpu/arena.h"

namespace npu::cpu {
namespace {

constexpr std::ptrdiff_t kPatchPiece = 32;
static_assert(kPatchPiece <= kReadSlack);

/// Copies whole pieces, which is faster than a call for the short runs of a window. The source
/// moves on by `step` for each. Returns the end of the `size` bytes.
std::uint8_t* copy_in_pieces(const void* source, std::ptrdiff_t step, std::ptrdiff_t size,
                             std::uint8_t* target) {
  const auto* bytes = static_cast<const std::uint8_t*>(source);
  for (std::ptrdiff_t done = 0; done < size; done += kPatchPiece, bytes += step)
    std::memcpy(target + done, bytes, kPatchPiece);
  return target + size;
}

constexpr int kListSlack = 8;

/// Lists `count` addresses that are `stride` apart. It may write kListSlack more.
void list_evenly(std::uintptr_t first, std::uintptr_t stride, int count, std::uint8_t** list) {
  using Vector [[gnu::vector_size(16)]] = std::uintptr_t;
  constexpr int kLanes = sizeof(Vector) / sizeof stride;
  Vector addresses;
  for (int i = 0; i < kLanes; ++i) addresses[i] = first + i * stride;
  for (std::uint8_t** end = list + count; list < end; addresses += kListSlack * stride) {
    for (int i = 0; i < kListSlack; i += kLanes, list += kLanes) {
      const Vector moved = addresses + i * stride;
      std::memcpy(static_cast<void*>(list), &moved, sizeof moved);
    }
  }
}

/// Writes where the windows of a run's pixels start, and returns the end of what it wrote.
std::uint8_t** list_in_place(const Memory& memory, const View& view, const Chunks::Run& run,
                             const Window& rows, const Window& columns,
                             std::uint8_t** __restrict next) {
  const std::int64_t size = memory.tensors[view.tensor].bits / 8;
  const std::int64_t row =
      view.offset + view.axes[0].at(run.image) + view.axes[1].at(rows.source(run.y, 0));
  std::uint8_t* bytes = memory.addresses[view.tensor];
  const Axis& axis = view.axes[2];
  if (axis.table.empty()) {
    const std::int64_t stride = size * axis.stride * columns.stride;
    list_evenly(
        reinterpret_cast<std::uintptr_t>(bytes + size * (row + axis.at(columns.source(run.x, 0)))),
        stride, run.length, next);
  } else {
    for (int i = 0; i < run.length; ++i)
      next[i] = bytes + size * (row + axis.table[columns.source(run.x + i, 0)]);
  }
  return next + run.length;
}

}  // namespace

TileAddresses::TileAddresses(const Layer& layer, const Memory& memory, int chunk_pixels,
                             int tile_pixels)
    : layer_(&layer),
      convolution_(&std::get<Convolution>(layer.operation)),
      memory_(memory),
      output_(dense_view(layer.output, memory.tensors[layer.output].shape)),
      chunk_pixels_(chunk_pixels),
      tile_pixels_(tile_pixels) {}

std::ptrdiff_t TileAddresses::pixel_size(const View& view) const {
  return std::ptrdiff_t{view.channels()} * (memory_.tensors[view.tensor].bits / 8);
}

void TileAddresses::reserve(bool has_border, Scratch& scratch) const {
  grow(scratch.addresses,
       chunk_pixels_ * (Tiles::kFirstInput + layer_->inputs.size()) + kListSlack);
  if (!has_border) return;
  std::size_t bytes = 0;
  for (const View& input : layer_->inputs) bytes += pixel_size(input);
  bytes *=
      std::size_t{Chunks::kBorderPixels} * convolution_->rows.size * convolution_->columns.size;
  grow(scratch.patches, bytes + kReadSlack);
}

void TileAddresses::copy_windows(const View& input, const Chunks::Run& run,
                                 std::uint8_t* patch) const {
  const Tensor& tensor = memory_.tensors[input.tensor];
  const Window& rows = convolution_->rows;
  const Window& columns = convolution_->columns;
  const Axis& axis = input.axes[2];
  const std::ptrdiff_t size = pixel_size(input);
  const std::ptrdiff_t element_size = tensor.bits / 8;
  std::array<std::uint16_t, kPatchPiece / 2> padding{};
  padding.fill(static_cast<std::uint16_t>(tensor.zero_point * (tensor.bits == 8 ? 0x101 : 1)));
  const auto pad = [&](int taps) { patch = copy_in_pieces(padding.data(), 0, taps * size, patch); };
  const bool is_one_run =
      axis.table.empty() && axis.stride == input.channels() && columns.dilation == 1;
  const std::uint8_t* image =
      memory_.addresses[input.tensor] + (input.offset + input.axes[0].at(run.image)) * element_size;
  for (int x = run.x; x < run.x + run.length; ++x) {
    int first = 0;
    int end = columns.size;
    while (first < end && columns.source(x, first) < 0) ++first;
    while (first < end && columns.source(x, end - 1) >= axis.size) --end;
    for (int row = 0; row < rows.size; ++row) {
      const int y = rows.source(run.y, row);
      if (y < 0 || y >= input.axes[1].size) {
        pad(columns.size);
        continue;
      }
      pad(first);
      for (int tap = first, taps = is_one_run ? end - first : 1; tap < end; tap += taps) {
        const std::int64_t position = input.axes[1].at(y) + axis.at(columns.source(x, tap));
        patch = copy_in_pieces(image + position * element_size, kPatchPiece, taps * size, patch);
      }
      pad(columns.size - end);
    }
  }
}

Tiles TileAddresses::list(std::span<const Chunks::Run> runs, const Chunks::Chunk& chunk,
                          std::uintptr_t output, Scratch& scratch) const {
  const auto list_operand = [&](std::ptrdiff_t operand, const auto& add_run) {
    std::uint8_t** next = &scratch.addresses[operand * chunk_pixels_];
    for (const Chunks::Run& run : runs) next = add_run(run, next);
    // The last tile is filled up with its last pixel, which is then written more than once.
    std::fill_n(next, round_up(chunk.pixels, tile_pixels_) - chunk.pixels, next[-1]);
  };
  const auto list_view = [&](std::ptrdiff_t operand, const View& view, const Window& rows,
                             const Window& columns) {
    list_operand(operand, [&](const Chunks::Run& run, std::uint8_t** next) {
      return list_in_place(memory_, view, run, rows, columns, next);
    });
  };
  list_operand(Tiles::kOutput, [&, size = memory_.tensors[output_.tensor].bits / 8](
                                   const Chunks::Run& run, std::uint8_t** next) {
    list_evenly(output + size * pixel_offset(output_, run.image, run.y, run.x), pixel_size(output_),
                run.length, next);
    return next + run.length;
  });
  if (convolution_->residual) list_view(Tiles::kResidual, *convolution_->residual, {}, {});
  std::uint8_t* patch = scratch.patches.data();
  std::ptrdiff_t operand = Tiles::kFirstInput;
  for (const View& input : layer_->inputs) {
    if (!chunk.is_border) {
      list_view(operand++, input, convolution_->rows, convolution_->columns);
      continue;
    }
    list_operand(operand++, [&](const Chunks::Run& run, std::uint8_t** next) {
      copy_windows(input, run, patch);
      const std::ptrdiff_t size =
          pixel_size(input) * convolution_->rows.size * convolution_->columns.size;
      for (int i = 0; i < run.length; ++i, patch += size) *next++ = patch;
      return next;
    });
  }
  return {chunk.pixels, scratch.addresses.data(), chunk_pixels_, chunk.is_border};
}

}  // namespace npu::cpu
