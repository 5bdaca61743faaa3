#include "runtime/devices/cpu/blocks.h"

#include <bit>

#include "runtime/devices/cpu/arena.h"

namespace npu::cpu {
namespace {

/// Fewer pixels of a block are computed faster one by one.
constexpr int kFewestPixels = 8;
/// Fewer blocks do not pay for reading their weights.
constexpr std::size_t kFewestBlocks = 4;

/// Calls `visit(place, bit)` for each pixel of a block, with its place among the tensor's.
template <typename Visit>
void for_each_pixel(std::int64_t first, std::int64_t width, int rows, int columns,
                    const Visit& visit) {
  for (int y = 0; y < rows; ++y, first += width) {
    for (int x = 0; x < columns; ++x) visit(first + x, y * kBlockSide + x);
  }
}

/// Lists the pixels of a square of a view, and `outside` for those that it lacks.
template <int kSide>
void list_square(const Memory& memory, const View& view, int image, int top, int left,
                 std::uint8_t* outside, std::uint8_t** list) {
  std::uint8_t* start = memory.addresses[view.tensor] + view.offset + view.axes[0].at(image);
  const auto has = [](const Axis& axis, int index) { return index >= 0 && index < axis.size; };
  std::array<std::int64_t, kSide> columns{};
  for (int x = 0; x < kSide; ++x)
    columns[x] = has(view.axes[2], left + x) ? view.axes[2].at(left + x) : 0;
  for (int y = 0; y < kSide; ++y) {
    std::uint8_t** line = list + std::ptrdiff_t{kSide} * y;
    if (!has(view.axes[1], top + y)) {
      std::fill_n(line, kSide, outside);
      continue;
    }
    const std::int64_t row = view.axes[1].at(top + y);
    for (int x = 0; x < kSide; ++x) line[x] = start + (row + columns[x]);
  }
  if (left >= 0 && left + kSide <= view.axes[2].size) return;
  for (int x = 0; x < kSide; ++x) {
    for (int y = 0; y < kSide && !has(view.axes[2], left + x); ++y) list[kSide * y + x] = outside;
  }
}

}  // namespace

void Blocks::reserve(std::int64_t lines) {
  // Each image that the lines touch may start another row of blocks.
  blocks_.reserve((lines / kBlockSide + lines / shape_[1] + 2) *
                  divide_up<std::int64_t>(shape_[2], kBlockSide));
}

Marks Blocks::select(Marks mask, Interval lines, std::span<std::uint8_t> rest) {
  blocks_.clear();
  const std::int64_t height = shape_[1];
  const auto width = static_cast<int>(shape_[2]);
  for (std::int64_t line = lines.first, rows = 0; line < lines.end; line += rows) {
    rows = std::min({std::int64_t{kBlockSide}, height - line % height, lines.end - line});
    if (!mask.empty() && !has_mark(mask.subspan(line * width, rows * width))) continue;
    for (int x = 0; x < width; x += kBlockSide) {
      Block block{static_cast<int>(line / height), static_cast<int>(line % height), x, 0};
      for_each_pixel(line * width + x, width, static_cast<int>(rows),
                     std::min(kBlockSide, width - x), [&](std::int64_t place, int bit) {
                       block.pixels |= (mask.empty() ? 1U : mask[place]) << bit;
                     });
      if (mask.empty() || std::popcount(block.pixels) >= kFewestPixels) blocks_.push_back(block);
    }
  }
  const std::int64_t first = lines.first * width;
  if (mask.empty()) {
    std::fill_n(rest.begin() + first, lines.size() * width, 0);
    return rest;
  }
  if (blocks_.size() < kFewestBlocks) {
    blocks_.clear();
    return mask;
  }
  std::copy_n(mask.begin() + first, lines.size() * width, rest.begin() + first);
  for (const Block& block : blocks_) {
    for_each_pixel((block.image * height + block.y) * width + block.x, width, kBlockSide,
                   kBlockSide, [&](std::int64_t place, int bit) {
                     if ((block.pixels >> bit & 1U) != 0) rest[place] = 0;
                   });
  }
  return rest;
}

void reserve_blocks(const Layer& layer, const WinogradWeights& weights, int count,
                    Scratch& scratch) {
  const WinogradBlocks blocks{count};
  grow(scratch.addresses, count * (kPoints * layer.inputs.size() + std::size_t{2} * kBlockPixels));
  grow(scratch.rows, blocks.rows_size(weights) + blocks.sums_size() + kCacheLine);
  const auto& kernel = std::get<NarrowKernel>(std::get<Convolution>(layer.operation).kernel);
  grow(scratch.patches, kernel.bias.size() + kReadSlack);
}

WinogradBlocks prepare_blocks(const Layer& layer, const WinogradWeights& weights,
                              const Memory& memory, std::span<const Blocks::Block> blocks,
                              std::uintptr_t output, Scratch& scratch) {
  const auto& convolution = *std::get_if<Convolution>(&layer.operation);
  const Shape& shape = memory.tensors[layer.output].shape;
  std::uint8_t** outputs = scratch.addresses.data();
  std::uint8_t** residuals = outputs + blocks.size() * kBlockPixels;
  std::uint8_t** inputs = residuals + blocks.size() * kBlockPixels;
  const WinogradBlocks prepared{static_cast<int>(blocks.size()), inputs, outputs, residuals,
                                next_cache_line(scratch.rows.data())};
  // A pixel that is not to be written goes here.
  std::uint8_t* nowhere = scratch.patches.data();
  for (const Blocks::Block& block : blocks) {
    std::uintptr_t line =
        output + ((block.image * shape[1] + block.y) * shape[2] + block.x) * shape[3];
    for (int y = 0; y < kBlockSide; ++y, line += shape[2] * shape[3]) {
      for (int x = 0; x < kBlockSide; ++x) {
        const bool is_written = (block.pixels >> (y * kBlockSide + x) & 1U) != 0;
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        *outputs++ = is_written ? reinterpret_cast<std::uint8_t*>(line + x * shape[3]) : nowhere;
      }
    }
    if (convolution.residual) {
      list_square<kBlockSide>(memory, *convolution.residual, block.image, block.y, block.x, nowhere,
                              residuals);
      residuals += kBlockPixels;
    }
    for (std::size_t i = 0; i < layer.inputs.size(); ++i, inputs += kPoints) {
      list_square<kPointsSide>(
          memory, layer.inputs[i], block.image, convolution.rows.source(block.y, 0),
          convolution.columns.source(block.x, 0), weights.padding[i].data(), inputs);
    }
  }
  return prepared;
}

}  // namespace npu::cpu
