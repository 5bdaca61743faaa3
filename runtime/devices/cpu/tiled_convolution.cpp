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
constexpr int kMaxChunkPixels = 384;
/// A batch's weights are read once for so many blocks, whose sums should stay in the cache too.
constexpr int kBatchBlocks = 18;
/// So many tasks that a thread's wait for the last task is short.
constexpr int kTasksPerThread = 24;
/// A task of fewer MACs than this is not worth handing to another thread.
constexpr std::int64_t kLeastTaskWork = 1 << 17;

/// More weights than these would not stay in the second-level cache while the chunks go by.
constexpr std::int64_t kCachedWeights = 1 << 18;

int choose_chunk_pixels(const Layer& layer, std::span<const Tensor> tensors, bool is_copied) {
  int bytes = 0;
  for (const View& input : layer.inputs) bytes += input.channels() * tensors[input.tensor].bits / 8;
  const int fitting = kChunkBytes / std::get<Convolution>(layer.operation).rows.size / bytes;
  // Every instruction set's tile divides a chunk of the border.
  return round_up(std::clamp(fitting, 1, kMaxChunkPixels),
                  Chunks::kBorderPixels * (is_copied ? 2 : 1));
}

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

bool TiledConvolution::takes(const Layer& layer) {
  const auto* convolution = std::get_if<Convolution>(&layer.operation);
  const auto is_contiguous = [](const View& view) { return view.axes.back().is_contiguous(); };
  return convolution != nullptr && !std::holds_alternative<WideKernel>(convolution->kernel) &&
         std::ranges::all_of(layer.inputs, is_contiguous) &&
         (!convolution->residual || is_contiguous(*convolution->residual));
}

TiledConvolution::TiledConvolution(const Layer& layer, const PackedWeights& weights,
                                   const Memory& memory, const VectorKernels& kernels, int threads)
    : layer_(&layer),
      convolution_(&std::get<Convolution>(layer.operation)),
      memory_(memory),
      kernels_(&kernels),
      threads_(threads),
      weights_(&weights),
      output_(dense_view(layer.output, memory.tensors[layer.output].shape)),
      chunk_pixels_(choose_chunk_pixels(layer, memory.tensors, weights.copied_size > 0)),
      whole_{Blocks(output_.shape()), Chunks(layer, output_.shape(), chunk_pixels_)},
      rest_(weights.winograd ? output_.rows() : 0) {
  select({});
}

void TiledConvolution::select(Marks mask, Interval lines, Selection& selection) {
  if (weights_->winograd) mask = selection.blocks.select(mask, lines, rest_);
  selection.chunks.select(mask, lines);
}

void TiledConvolution::select(Marks mask) {
  if (std::exchange(selects_all_, mask.empty()) && mask.empty()) return;
  const std::int64_t lines = output_.rows() / output_.axes[2].size;
  if (!mask.empty()) whole_.chunks.reserve(lines);
  select(mask, {0, lines}, whole_);
  share_out_chunks();
  share_out_batches();
}

void TiledConvolution::share_out_chunks() {
  const auto panels = static_cast<int>(weights_->panels.size());
  Tasks& tasks = chunk_tasks_;
  tasks.portions = static_cast<int>(whole_.chunks.all().size());
  const int chunks = std::max(tasks.portions, 1);
  const Tensor& output = memory_.tensors[layer_->output];
  const std::int64_t weights = count_macs(*layer_, output) / output.rows();
  const std::int64_t worth = weights * whole_.chunks.pixels() / kLeastTaskWork;
  const int wanted = threads_ == 1 ? 1
                                   : static_cast<int>(std::clamp<std::int64_t>(
                                         worth, 1, std::int64_t{kTasksPerThread} * threads_));
  tasks.panels = divide_up(panels, divide_up(wanted, chunks));
  tasks.shares_out_weights =
      weights > kCachedWeights && weights > whole_.chunks.pixels() * output.shape[3];
  if (tasks.shares_out_weights) tasks.panels = std::min(tasks.panels, 2);
  if (weights_->copied_size > 0) {
    // Each task copies its windows anew, so it should have many panels for them.
    tasks.panels = tasks.shares_out_weights
                       ? std::min(panels, 4)
                       : divide_up(panels, divide_up(std::min(wanted, 2 * threads_), chunks));
  }
  tasks.parts = divide_up(panels, tasks.panels);
}

/// Each task transforms its blocks anew, so panels are shared out only where a thread would wait.
void TiledConvolution::share_out_batches() {
  const auto panels = static_cast<int>(weights_->panels.size());
  Tasks& tasks = batch_tasks_;
  tasks.portions = divide_up(static_cast<int>(whole_.blocks.all().size()), kBatchBlocks);
  if (tasks.portions >= threads_ && tasks.portions < std::ssize(whole_.blocks.all()) / threads_)
    tasks.portions = round_up(tasks.portions, threads_);
  tasks.panels = divide_up(panels, divide_up(threads_, std::max(tasks.portions, 1)));
  tasks.parts = divide_up(panels, tasks.panels);
}

std::span<const Panel> TiledConvolution::Tasks::panels_of(int task,
                                                          std::span<const Panel> all) const {
  const std::span rest =
      all.subspan(std::size_t{1} * panels * (shares_out_weights ? task / portions : task % parts));
  return rest.first(std::min<std::size_t>(panels, rest.size()));
}

std::ptrdiff_t TiledConvolution::pixel_size(const View& view) const {
  return std::ptrdiff_t{view.channels()} * (memory_.tensors[view.tensor].bits / 8);
}

void TiledConvolution::reserve(Scratch& scratch) const {
  const std::size_t addresses = chunk_pixels_ * (Tiles::kFirstInput + layer_->inputs.size());
  scratch.addresses.resize(std::max(scratch.addresses.size(), addresses + kListSlack));
  const std::size_t rows = std::size_t{kMostCopiedPixels} * weights_->copied_size;
  if (rows > 0)
    scratch.rows.resize(std::max(scratch.rows.size(), rows + std::size_t{2} * kCacheLine));
  if (weights_->winograd) reserve_blocks(*layer_, *weights_->winograd, kBatchBlocks, scratch);
  if (!whole_.chunks.has_border()) return;
  std::size_t bytes = 0;
  for (const View& input : layer_->inputs) bytes += pixel_size(input);
  bytes *=
      std::size_t{Chunks::kBorderPixels} * convolution_->rows.size * convolution_->columns.size;
  scratch.patches.resize(std::max(scratch.patches.size(), bytes + kReadSlack));
}

void TiledConvolution::copy_windows(const View& input, const Chunks::Run& run,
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

void TiledConvolution::find_addresses(std::span<const Chunks::Run> runs, const Chunks::Chunk& chunk,
                                      std::uintptr_t output, Scratch& scratch) const {
  const auto list = [&](std::ptrdiff_t operand, const auto& add_run) {
    std::uint8_t** next = &scratch.addresses[operand * chunk_pixels_];
    for (const Chunks::Run& run : runs) next = add_run(run, next);
    // The last tile is filled up with its last pixel, which is then written more than once.
    std::fill_n(next, round_up(chunk.pixels, kernels_->tile_pixels) - chunk.pixels, next[-1]);
  };
  const auto list_view = [&](std::ptrdiff_t operand, const View& view, const Window& rows,
                             const Window& columns) {
    list(operand, [&](const Chunks::Run& run, std::uint8_t** next) {
      return list_in_place(memory_, view, run, rows, columns, next);
    });
  };
  list(Tiles::kOutput, [&, size = memory_.tensors[output_.tensor].bits / 8](const Chunks::Run& run,
                                                                            std::uint8_t** next) {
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
    list(operand++, [&](const Chunks::Run& run, std::uint8_t** next) {
      copy_windows(input, run, patch);
      const std::ptrdiff_t size =
          pixel_size(input) * convolution_->rows.size * convolution_->columns.size;
      for (int i = 0; i < run.length; ++i, patch += size) *next++ = patch;
      return next;
    });
  }
}

void TiledConvolution::run(int task, Scratch& scratch) const {
  const auto output = reinterpret_cast<std::uintptr_t>(memory_.addresses[output_.tensor]);
  if (task < batch_tasks_.count()) {
    convolve(whole_.blocks, batch_tasks_.portion_of(task), batch_tasks_.portions,
             batch_tasks_.panels_of(task, weights_->panels), output, scratch);
    return;
  }
  task -= batch_tasks_.count();
  const Chunks::Chunk& chunk = whole_.chunks.all()[chunk_tasks_.portion_of(task)];
  find_addresses(whole_.chunks.runs(chunk), chunk, output, scratch);
  convolve(chunk, chunk_tasks_.panels_of(task, weights_->panels), scratch);
}

void TiledConvolution::prepare_lines(std::int64_t most) {
  if (!bands_.empty()) return;
  bands_.assign(threads_,
                {Blocks(output_.shape()), Chunks(*layer_, output_.shape(), chunk_pixels_)});
  for (Selection& band : bands_) {
    band.chunks.reserve(most);
    if (weights_->winograd) band.blocks.reserve(most);
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the tiles write through its address.
void TiledConvolution::run_lines(Interval lines, Marks mask, std::uint8_t* output, int thread,
                                 Scratch& scratch) {
  Selection& band = bands_[thread];
  select(mask, lines, band);
  const std::uintptr_t origin = reinterpret_cast<std::uintptr_t>(output) -
                                lines.first * output_.axes[2].size * pixel_size(output_);
  const int batches = divide_up(static_cast<int>(band.blocks.all().size()), kBatchBlocks);
  for (int batch = 0; batch < batches; ++batch)
    convolve(band.blocks, batch, batches, weights_->panels, origin, scratch);
  for (const Chunks::Chunk& chunk : band.chunks.all()) {
    find_addresses(band.chunks.runs(chunk), chunk, origin, scratch);
    convolve(chunk, weights_->panels, scratch);
  }
}

void TiledConvolution::convolve(const Chunks::Chunk& chunk, std::span<const Panel> panels,
                                Scratch& scratch) const {
  const Tiles tiles{chunk.pixels, scratch.addresses.data(), chunk_pixels_, chunk.is_border};
  if (weights_->copied_size > 0) {
    std::uint8_t* rows = scratch.rows.data();
    rows += -reinterpret_cast<std::uintptr_t>(rows) % kCacheLine;
    kernels_->multiply_windows(*weights_, panels, tiles, rows);
    return;
  }
  for (const Panel& panel : panels) kernels_->convolve(weights_->epilogue, panel, tiles);
}

void TiledConvolution::convolve(const Blocks& blocks, int batch, int batches,
                                std::span<const Panel> panels, std::uintptr_t output,
                                Scratch& scratch) const {
  const std::size_t first = blocks.all().size() * batch / batches;
  const std::size_t end = blocks.all().size() * (batch + 1) / batches;
  kernels_->convolve_blocks(
      *weights_, panels,
      prepare_blocks(*layer_, *weights_->winograd, memory_,
                     blocks.all().subspan(first, end - first), output, scratch));
}

}  // namespace npu::cpu
