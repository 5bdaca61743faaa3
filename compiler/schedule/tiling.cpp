// Runs one layer on its own, in tiles with halos, where no other way fits the memory.
#include "compiler/schedule/context_plan.h"

#include <algorithm>

#include "runtime/accelerator/tile.h"
#include "runtime/support/rounding.h"

namespace npu::accelerator {
namespace {

class TileSearch {
 public:
  TileSearch(const Geometry& geometry, int index)
      : geometry_(geometry),
        model_(geometry.model),
        index_(index),
        layer_(model_.layers[index]),
        shape_(model_.tensors[layer_.output].shape) {}

  /// Halves the channels step by step, and for each count shrinks the other axes.
  Tiling run() {
    const std::int64_t unit = channel_unit(model_, layer_);
    for (std::int64_t channels = shape_.back();;
         channels = round_channels_down(geometry_, index_, divide_up<std::int64_t>(channels, 2))) {
      Shape size = shape_;
      size.back() = channels;
      // Smaller tiles than needed are tried too: they hide more of the first load and last store.
      for (int fitting = 0; fitting < 6;) {
        if (consider(size, 2)) ++fitting;
        consider(size, 1);
        if (!shrink(size)) break;
      }
      if (channels <= unit) return *best_;
    }
  }

 private:
  /// An operand, the parameters or the output of a tile: its size, and along what it changes.
  struct Part {
    std::int64_t bytes;
    bool follows_pixels;
    bool follows_channels;
  };

  /// Shrinks the batch first, which has no halo, and then the longest side.
  static bool shrink(Shape& size) {
    if (size.size() == 1) return false;
    const auto longest = size[0] > 1 && size.size() > 2
                             ? size.begin()
                             : std::max_element(size.begin(), size.end() - 1);
    if (*longest == 1) return false;
    *longest -= std::max<std::int64_t>(*longest / 4, 1);
    return true;
  }

  [[nodiscard]] Part measure_operand(int operand, const Shape& size) const {
    const View& view = operand_of(layer_, operand);
    Part part{model_.tensors[view.tensor].bits / 8, false, false};
    const Region first = whole_region(size);
    Region last_pixels = first;
    for (std::size_t i = 0; i + 1 < size.size(); ++i) last_pixels.start[i] = shape_[i] - size[i];
    Region last_channels = first;
    last_channels.start.back() = shape_.back() - size.back();
    for (int axis = 0; axis < std::ssize(view.axes); ++axis) {
      const auto footprint = [&](const Region& region) {
        return input_range_along(model_, layer_, operand, axis, region);
      };
      std::int64_t longest = footprint(first).size();
      // Only in a resampling does the footprint differ from tile to tile.
      for (Region tile = first;
           std::holds_alternative<Resample>(layer_.operation) && tile.start[axis] < shape_[axis];
           tile.start[axis] += size[axis]) {
        tile.size[axis] = std::min(size[axis], shape_[axis] - tile.start[axis]);
        longest = std::max(longest, footprint(tile).size());
      }
      part.bytes *= std::min<std::int64_t>(longest, view.axes[axis].size);
      part.follows_pixels = part.follows_pixels || footprint(last_pixels) != footprint(first);
      part.follows_channels = part.follows_channels || footprint(last_channels) != footprint(first);
    }
    return part;
  }

  /// Tries a tile size with `depth` slots for each part that moves. Returns whether it fits.
  bool consider(const Shape& size, int depth) {
    std::vector<Part> parts;
    parts.reserve(count_operands(layer_) + 2);
    for (int operand = 0; operand < count_operands(layer_); ++operand)
      parts.push_back(measure_operand(operand, size));
    parts.push_back({count_parameter_bytes(layer_, {0, size.back()}), false,
                     std::holds_alternative<Convolution>(layer_.operation)});
    parts.push_back({count_elements(size) * (model_.tensors[layer_.output].bits / 8), true, true});
    const Tiling by_pixels = estimate(size, parts, depth, false);
    keep_if_better(by_pixels);
    keep_if_better(estimate(size, parts, depth, true));
    return fits(by_pixels);
  }

  [[nodiscard]] Tiling estimate(const Shape& size, const std::vector<Part>& parts, int depth,
                                bool channels_first) const {
    const std::int64_t channel_tiles = divide_up(shape_.back(), size.back());
    std::int64_t tiles = 1;
    for (std::size_t i = 0; i < size.size(); ++i) tiles *= divide_up(shape_[i], size[i]);
    const std::int64_t inner_tiles = channels_first ? channel_tiles : tiles / channel_tiles;
    Tiling tiling{size, channels_first, {}, {}};
    // Cycles are summed as doubles, since a bad tiling could overflow any integer.
    double moving = 0;
    double one_of_each = 0;
    for (const Part& part : parts) {
      const bool follows_inner =
          inner_tiles > 1 && (channels_first ? part.follows_channels : part.follows_pixels);
      const bool follows_outer = channels_first ? part.follows_pixels : part.follows_channels;
      const std::int64_t moves = follows_inner ? tiles : follows_outer ? tiles / inner_tiles : 1;
      const auto cycles = static_cast<double>(geometry_.transfer_cycles(part.bytes, 1));
      moving += static_cast<double>(moves) * cycles;
      one_of_each += cycles;
      tiling.slots.push_back({round_up(part.bytes, kBlockAlignment), moves > 1 ? depth : 1});
      tiling.estimate.bytes += tiling.slots.back().bytes * tiling.slots.back().count;
    }
    const auto computing =
        static_cast<double>(tiles) *
        static_cast<double>(count_work(geometry_.target, model_, layer_, size).cycles() +
                            geometry_.target.instruction_start_cycles);
    const double cycles = depth == 1 || tiles == 1
                              ? moving + computing
                              : std::max(moving, computing) + std::min(one_of_each, computing);
    tiling.estimate.cycles = static_cast<std::int64_t>(std::min(cycles, 1e15));
    return tiling;
  }

  [[nodiscard]] bool fits(const Tiling& tiling) const {
    return tiling.estimate.bytes <= geometry_.target.sram_bytes;
  }

  void keep_if_better(const Tiling& tiling) {
    const auto rank = [&](const Tiling& each) {
      return std::pair(!fits(each), fits(each) ? each.estimate.cycles : each.estimate.bytes);
    };
    if (!best_ || rank(tiling) < rank(*best_)) best_ = tiling;
  }

  const Geometry& geometry_;
  const Model& model_;
  int index_;
  const Layer& layer_;
  const Shape& shape_;
  std::optional<Tiling> best_;
};

}  // namespace

Tiling choose_tiling(const Geometry& geometry, int layer) {
  return TileSearch(geometry, layer).run();
}

std::vector<Region> list_tiles(const Shape& shape, const Tiling& tiling) {
  // The axes, from the one that changes fastest.
  std::vector<std::size_t> axes;
  for (std::size_t axis = shape.size(); axis-- > 0;) axes.push_back(axis);
  if (!tiling.channels_first) std::rotate(axes.begin(), axes.begin() + 1, axes.end());
  std::vector<Region> tiles;
  for (Shape start(shape.size()); std::ssize(tiles) <= kMaxInstructions;) {
    Region& tile = tiles.emplace_back(Region{start, tiling.size});
    for (const std::size_t axis : axes)
      tile.size[axis] = std::min(tile.size[axis], shape[axis] - start[axis]);
    const auto stepped = std::ranges::find_if(
        axes, [&](std::size_t axis) { return start[axis] + tiling.size[axis] < shape[axis]; });
    if (stepped == axes.end()) break;
    start[*stepped] += tiling.size[*stepped];
    std::for_each(axes.begin(), stepped, [&](std::size_t axis) { start[axis] = 0; });
  }
  return tiles;
}

}  // namespace npu::accelerator
