#include "runtime/devices/cpu/tiled_convolution.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/arithmetic/row.h"
#include "runtime/devices/cpu/arena.h"

namespace npu::cpu {
namespace {

/// A chunk's input should stay in the first-level cache while the panels go by.
constexpr int kChunkBytes = 16 * 1024;
constexpr int kMinChunkPixels = 32;
constexpr int kMaxChunkPixels = 256;
/// Enough that a thread's wait for the last task is short.
constexpr int kTasksPerThread = 24;

struct Outputs {
  int first;
  int end;
};

/// The outputs whose taps all lie inside the input, at even steps.
Outputs inner_outputs(const Window& window, const std::vector<View>& inputs, int axis, int size) {
  const auto is_even = [&](const View& input) { return input.axes[axis].table.empty(); };
  if (window.size > 1 && !std::ranges::all_of(inputs, is_even)) return {0, 0};
  const int first = std::min(divide_up(window.pad_before, window.stride), size);
  const int room = inputs[0].axes[axis].size + window.pad_before - window.extent();
  return {first, room < 0 ? first : std::clamp(room / window.stride + 1, first, size)};
}

/// Writes one operand's addresses, pixel after pixel, to their places among the tiles.
class AddressWriter {
 public:
  AddressWriter(std::uint8_t** first, int tile_pixels, int operands)
      : next_(first), tile_pixels_(tile_pixels), gap_(tile_pixels * (operands - 1)) {}

  void add(std::uint8_t* address) {
    if (filled_ == tile_pixels_) {
      next_ += gap_;
      filled_ = 0;
    }
    *next_++ = address;
    ++filled_;
  }

  /// Adds the pixels at `x`, `x + step` and so on of a row that starts at `row`.
  void add(std::uint8_t* bytes, std::int64_t row, const Axis& columns, int x, int step, int count) {
    if (columns.table.empty()) {
      const std::int64_t stride = std::int64_t{columns.stride} * step;
      const std::int64_t first = row + columns.at(x);
      for (int i = 0; i < count; ++i) add(bytes + (first + i * stride));
    } else {
      for (int i = 0; i < count; ++i) add(bytes + (row + columns.table[x + i * step]));
    }
  }

  /// Fills the last tile up by repeating its last pixel, which is then written more than once.
  void finish() { std::fill_n(next_, tile_pixels_ - filled_, next_[-1]); }

 private:
  std::uint8_t** next_;
  int tile_pixels_;
  int gap_;
  int filled_ = 0;
};

}  // namespace

bool TiledConvolution::takes(const Layer& layer, const InstructionSet& instructions) {
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  const auto is_contiguous = [](const View& view) { return view.axes.back().is_contiguous(); };
  return instructions.convolve != nullptr && convolution != nullptr &&
         std::holds_alternative<NarrowKernel>(convolution->kernel) &&
         std::ranges::all_of(layer.inputs, is_contiguous) &&
         (!convolution->residual || is_contiguous(*convolution->residual));
}

TiledConvolution::TiledConvolution(const Layer& layer, const Memory& memory,
                                   const InstructionSet& instructions, int threads)
    : layer_(&layer),
      convolution_(&std::get<Convolution>(layer.operation)),
      memory_(memory),
      instructions_(&instructions),
      weights_(layer, memory.tensors, instructions),
      output_(dense_view(layer.output, memory.tensors[layer.output].shape)),
      chunk_pixels_(
          round_up(std::clamp(kChunkBytes / convolution_->rows.size / count_channels(layer.inputs),
                              kMinChunkPixels, kMaxChunkPixels),
                   instructions.tile_pixels)) {
  list_chunks();
  list_offsets();
  const int panels = static_cast<int>(weights_.panels.size());
  const int wanted = threads == 1 ? 1 : kTasksPerThread * threads;
  panels_per_task_ = divide_up(panels, divide_up(wanted, static_cast<int>(chunks_.size())));
  tasks_per_chunk_ = divide_up(panels, panels_per_task_);
}

void TiledConvolution::list_chunks() {
  const int height = output_.axes[1].size;
  const int width = output_.axes[2].size;
  const Outputs rows = inner_outputs(convolution_->rows, layer_->inputs, 1, height);
  const Outputs columns = inner_outputs(convolution_->columns, layer_->inputs, 2, width);
  // Both kinds fill up in the order of the rows, so that a thread stays in one part of the picture.
  Chunk inner{true, 0, {}};
  Chunk border{false, 0, {}};
  const auto close = [&](Chunk& chunk) {
    if (chunk.pixels > 0) chunks_.push_back(std::exchange(chunk, {chunk.inner, 0, {}}));
  };
  const auto add = [&](Chunk& chunk, int image, int y, int x, int end) {
    const int capacity = chunk.inner ? chunk_pixels_ : kMinChunkPixels;
    while (x < end) {
      const int length = std::min(end - x, capacity - chunk.pixels);
      chunk.runs.push_back({image, y, x, length});
      chunk.pixels += length;
      x += length;
      if (chunk.pixels == capacity) close(chunk);
    }
  };
  for (int image = 0; image < output_.axes[0].size; ++image) {
    for (int y = 0; y < height; ++y) {
      const Outputs middle = y >= rows.first && y < rows.end ? columns : Outputs{0, 0};
      add(border, image, y, 0, middle.first);
      add(inner, image, y, middle.first, middle.end);
      add(border, image, y, middle.end, width);
    }
  }
  close(border);
  close(inner);
}

void TiledConvolution::list_offsets() {
  const Window& rows = convolution_->rows;
  const Window& columns = convolution_->columns;
  steps_.resize(layer_->inputs.size());
  for (const PackedWeights::Step& step : weights_.steps) {
    const View& input = layer_->inputs[step.input];
    ++steps_[step.input];
    // This wraps only where the window is larger than the input, and so no pixel is an inner one.
    inner_offsets_.push_back(static_cast<std::int32_t>(
        std::int64_t{step.tap / columns.size} * rows.dilation * input.axes[1].stride +
        std::int64_t{step.tap % columns.size} * columns.dilation * input.axes[2].stride +
        step.channel));
    patch_offsets_.push_back(step.tap * input.channels() + step.channel);
  }
}

std::size_t TiledConvolution::patch_size() const {
  return std::size_t{1} * convolution_->rows.size * convolution_->columns.size *
         count_channels(layer_->inputs);
}

void TiledConvolution::reserve(Scratch& scratch) const {
  const std::size_t addresses = std::size_t{1} * chunk_pixels_ * operands();
  scratch.addresses.resize(std::max(scratch.addresses.size(), addresses));
  if (std::ranges::all_of(chunks_, &Chunk::inner)) return;
  scratch.patches.resize(
      std::max(scratch.patches.size(), kMinChunkPixels * patch_size() + kReadSlack));
}

void TiledConvolution::copy_window(const View& input, int image, int y, int x,
                                   std::uint8_t* patch) const {
  const int channels = input.channels();
  for (int tap_y = 0; tap_y < convolution_->rows.size; ++tap_y) {
    for (int tap_x = 0; tap_x < convolution_->columns.size; ++tap_x, patch += channels) {
      const int source_y = convolution_->rows.source(y, tap_y);
      const int source_x = convolution_->columns.source(x, tap_x);
      if (has_pixel(input, source_y, source_x)) {
        std::memcpy(
            patch, memory_.addresses[input.tensor] + pixel_offset(input, image, source_y, source_x),
            channels);
      } else {
        std::memset(patch, memory_.tensors[input.tensor].zero_point, channels);
      }
    }
  }
}

void TiledConvolution::find_addresses(const Chunk& chunk, Scratch& scratch) const {
  const int tile_pixels = instructions_->tile_pixels;
  std::uint8_t** first = scratch.addresses.data();
  const auto next_writer = [&] {
    return AddressWriter(std::exchange(first, first + tile_pixels), tile_pixels, operands());
  };
  const auto add_in_place = [&](const View& view, const Window& rows, const Window& columns) {
    AddressWriter writer = next_writer();
    for (const Run& run : chunk.runs) {
      const std::int64_t row =
          view.offset + view.axes[0].at(run.image) + view.axes[1].at(rows.source(run.y, 0));
      writer.add(memory_.addresses[view.tensor], row, view.axes[2], columns.source(run.x, 0),
                 columns.stride, run.length);
    }
    writer.finish();
  };
  std::uint8_t* patch = scratch.patches.data();
  const auto add_patches = [&](const View& input) {
    AddressWriter writer = next_writer();
    for (const Run& run : chunk.runs) {
      for (int x = run.x; x < run.x + run.length; ++x) {
        copy_window(input, run.image, run.y, x, patch);
        writer.add(patch);
        patch +=
            std::ptrdiff_t{convolution_->rows.size} * convolution_->columns.size * input.channels();
      }
    }
    writer.finish();
  };

  for (const View& input : layer_->inputs) {
    if (chunk.inner) {
      add_in_place(input, convolution_->rows, convolution_->columns);
    } else {
      add_patches(input);
    }
  }
  if (convolution_->residual) {
    add_in_place(*convolution_->residual, {}, {});
  } else {
    next_writer();
  }
  add_in_place(output_, {}, {});
}

void TiledConvolution::run(int task, Scratch& scratch) const {
  const Chunk& chunk = chunks_[task / tasks_per_chunk_];
  find_addresses(chunk, scratch);
  const Tiles tiles{divide_up(chunk.pixels, instructions_->tile_pixels), scratch.addresses.data(),
                    steps_, chunk.inner ? inner_offsets_.data() : patch_offsets_.data()};
  const int first = task % tasks_per_chunk_ * panels_per_task_;
  const int end = std::min(first + panels_per_task_, static_cast<int>(weights_.panels.size()));
  for (int panel = first; panel < end; ++panel) {
    instructions_->convolve(weights_.ending, weights_.panels[panel], tiles);
  }
}

}  // namespace npu::cpu
