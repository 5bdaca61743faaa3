#include "runtime/devices/cpu/tiled_convolution.h"

#include <algorithm>
#include <utility>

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
      memory_(memory),
      kernels_(&kernels),
      threads_(threads),
      weights_(&weights),
      output_(&memory.tensors[layer.output]),
      chunk_pixels_(choose_chunk_pixels(layer, memory.tensors, weights.copied_size > 0)),
      addresses_(layer, memory, chunk_pixels_, kernels.tile_pixels),
      whole_{Blocks(output_->shape), Chunks(layer, output_->shape, chunk_pixels_)},
      rest_(weights.winograd ? output_->rows() : 0) {
  select({});
}

void TiledConvolution::select(Marks mask, Interval lines, Selection& selection) {
  if (weights_->winograd) mask = selection.blocks.select(mask, lines, rest_);
  selection.chunks.select(mask, lines);
}

void TiledConvolution::select(Marks mask) {
  if (std::exchange(selects_all_, mask.empty()) && mask.empty()) return;
  const std::int64_t lines = output_->rows() / output_->shape[2];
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
  const std::int64_t weights = count_macs(*layer_, *output_) / output_->rows();
  const std::int64_t worth = weights * whole_.chunks.pixels() / kLeastTaskWork;
  const int wanted = threads_ == 1 ? 1
                                   : static_cast<int>(std::clamp<std::int64_t>(
                                         worth, 1, std::int64_t{kTasksPerThread} * threads_));
  tasks.panels = divide_up(panels, divide_up(wanted, chunks));
  tasks.shares_out_weights =
      weights > kCachedWeights && weights > whole_.chunks.pixels() * output_->shape[3];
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

void TiledConvolution::reserve(Scratch& scratch) const {
  addresses_.reserve(whole_.chunks.has_border(), scratch);
  if (weights_->copied_size > 0)
    grow(scratch.rows,
         std::size_t{kMostCopiedPixels} * weights_->copied_size + std::size_t{2} * kCacheLine);
  if (weights_->winograd) reserve_blocks(*layer_, *weights_->winograd, kBatchBlocks, scratch);
}

void TiledConvolution::run(int task, Scratch& scratch) const {
  const auto output = reinterpret_cast<std::uintptr_t>(memory_.addresses[layer_->output]);
  if (task < batch_tasks_.count()) {
    convolve(whole_.blocks, batch_tasks_.portion_of(task), batch_tasks_.portions,
             batch_tasks_.panels_of(task, weights_->panels), output, scratch);
    return;
  }
  task -= batch_tasks_.count();
  const Chunks::Chunk& chunk = whole_.chunks.all()[chunk_tasks_.portion_of(task)];
  convolve(addresses_.list(whole_.chunks.runs(chunk), chunk, output, scratch),
           chunk_tasks_.panels_of(task, weights_->panels), scratch);
}

void TiledConvolution::prepare_lines(std::int64_t most) {
  if (!bands_.empty()) return;
  bands_.assign(threads_, {Blocks(output_->shape), Chunks(*layer_, output_->shape, chunk_pixels_)});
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
  const std::uintptr_t origin =
      reinterpret_cast<std::uintptr_t>(output) -
      lines.first * output_->shape[2] * output_->shape[3] * (output_->bits / 8);
  const int batches = divide_up(static_cast<int>(band.blocks.all().size()), kBatchBlocks);
  for (int batch = 0; batch < batches; ++batch)
    convolve(band.blocks, batch, batches, weights_->panels, origin, scratch);
  for (const Chunks::Chunk& chunk : band.chunks.all())
    convolve(addresses_.list(band.chunks.runs(chunk), chunk, origin, scratch), weights_->panels,
             scratch);
}

void TiledConvolution::convolve(const Tiles& tiles, std::span<const Panel> panels,
                                Scratch& scratch) const {
  if (weights_->copied_size > 0) {
    kernels_->multiply_windows(*weights_, panels, tiles, next_cache_line(scratch.rows.data()));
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
