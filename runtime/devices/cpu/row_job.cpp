#include "runtime/devices/cpu/row_job.h"

#include <algorithm>

#include "runtime/support/rounding.h"

namespace npu::cpu {
namespace {

/// Rows of this many elements stay in the first-level cache.
constexpr std::int64_t kLongRow = 2048;
/// Less work than this is not worth another thread's time.
constexpr std::int64_t kMinTaskWork = 8192;
constexpr std::int64_t kRowTasksPerThread = 16;

/// Whether the last two axes can be walked as one.
bool runs_on(const View& view) {
  const Axis& inner = view.axes.back();
  const Axis& outer = view.axes[view.axes.size() - 2];
  return inner.table.empty() && outer.table.empty() &&
         (inner.size == 1 || outer.size == 1 ||
          outer.stride == std::int64_t{inner.stride} * inner.size);
}

/// Moves a factor of the last axis but one into the last.
void shift_into_row(View& view, int factor) {
  Axis& inner = view.axes.back();
  Axis& outer = view.axes[view.axes.size() - 2];
  inner = {inner.size * factor, inner.size == 1 ? outer.stride : inner.stride};
  outer = {outer.size / factor, outer.stride * factor};
  if (outer.size == 1) view.axes.erase(view.axes.end() - 2);
}

}  // namespace

RowJob::RowJob(const Layer& layer, const Memory& memory, const InstructionSet& instructions,
               int threads)
    : original_(&layer),
      shape_(memory.tensors[layer.output].shape),
      memory_(memory),
      instructions_(&instructions) {
  const auto* table = std::get_if<Table>(&layer.operation);
  if (table != nullptr || std::holds_alternative<Arithmetic>(layer.operation)) lengthen_rows();
  if (table != nullptr && instructions.vectors != nullptr && table->entries.size() == 256 &&
      memory.tensors[layer.output].bits == 8 &&
      this->layer().inputs[0].axes.back().is_contiguous()) {
    std::ranges::copy(table->entries, byte_table_.emplace().begin());
  }
  rows_ = count_elements(shape_) / shape_.back();
  const std::int64_t work =
      std::max({count_macs(layer, memory.tensors[layer.output]), count_elements(shape_),
                count_elements(layer.inputs[0].shape())});
  rows_per_task_ = divide_up(
      rows_, std::clamp<std::int64_t>(work / kMinTaskWork, 1, kRowTasksPerThread * threads));
}

/// Element by element, the shape is free, and long rows spend less on finding their place.
void RowJob::lengthen_rows() {
  Layer& layer = lengthened_.emplace(*original_);
  while (shape_.size() > 1 && std::ranges::all_of(layer.inputs, runs_on)) {
    const std::int64_t outer = shape_[shape_.size() - 2];
    std::int64_t factor = std::clamp<std::int64_t>(kLongRow / shape_.back(), 1, outer);
    while (outer % factor != 0) --factor;
    if (factor == 1 && outer > 1) break;
    for (View& input : layer.inputs) shift_into_row(input, static_cast<int>(factor));
    shape_ = layer.inputs[0].shape();
  }
}

int RowJob::tasks() const {
  return static_cast<int>(divide_up(rows_, rows_per_task_));
}

void RowJob::run(int task, Scratch& scratch) const {
  const std::int64_t first = task * rows_per_task_;
  const std::int64_t end = std::min(first + rows_per_task_, rows_);
  if (!byte_table_) {
    instructions_->plain.compute_rows(layer(), shape_, memory_, scratch, first, end);
    return;
  }
  const View& input = layer().inputs[0];
  for (std::int64_t row = first; row < end; ++row) {
    instructions_->vectors->look_up(
        byte_table_->data(), memory_.addresses[input.tensor] + input.row_offset(row),
        memory_.addresses[layer().output] + row * shape_.back(), shape_.back());
  }
}

}  // namespace npu::cpu
