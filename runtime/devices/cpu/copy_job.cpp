#include "runtime/devices/cpu/copy_job.h"

#include <algorithm>

#include "runtime/format/numbers.h"

namespace npu::cpu {
namespace {

constexpr std::int64_t kElementsPerTask = 8192;
/// Longer runs would not stay in the first-level cache.
constexpr std::int64_t kLongestRun = 4096;

/// Adds an axis to both views of the plan, as part of their last one where it continues that.
void add_axis(const Axis& source, const Axis& target, CopyPlan& plan) {
  Axis& from = plan.source.axes.back();
  Axis& to = plan.target.axes.back();
  if (source.size == 1) {
    plan.source.offset += source.at(0);
  } else if (plan.source.axes.size() > 1 && from.table.empty() && source.table.empty() &&
             from.stride == source.at(source.size) && to.stride == target.at(source.size) &&
             std::int64_t{from.size} * source.size <= kLongestRun) {
    from = {from.size * source.size, source.stride};
    to = {from.size, target.stride};
  } else {
    plan.source.axes.push_back(source);
    plan.target.axes.push_back({source.size, target.stride});
  }
}

/// The same factor with the largest shift that its mantissa allows.
Factor with_full_mantissa(Factor factor) {
  while (factor.mantissa != 0 && std::abs(factor.mantissa) <= kMaxMantissa / 2)
    factor = {2 * factor.mantissa, factor.shift + 1};
  return factor;
}

}  // namespace

std::optional<CopyJob> CopyJob::plan(const Layer& layer, const Memory& memory,
                                     const InstructionSet& instructions) {
  const auto* rearrange = std::get_if<Rearrange>(&layer.operation);
  const Tensor& output = memory.tensors[layer.output];
  if (rearrange == nullptr || output.rows() == 1) return std::nullopt;
  const View whole = dense_view(layer.output, output.shape);
  const std::size_t outer =
      std::ranges::find_if(output.shape, [](std::int64_t size) { return size > 1; }) -
      output.shape.begin();
  CopyJob job;
  job.memory_ = memory;
  job.instructions_ = &instructions;
  job.lines_ = output.shape[outer];
  job.line_size_ = whole.axes[outer].stride;
  job.tasks_ = static_cast<int>(
      std::clamp<std::int64_t>(count_elements(output.shape) / kElementsPerTask, 1, job.lines_));
  for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
    const View& view = layer.inputs[i];
    const Tensor& input = memory.tensors[view.tensor];
    const Factor factor = with_full_mantissa(rearrange->factors[i]);
    if (input.bits > 16 || !suits_split_factor(factor.shift)) return std::nullopt;
    CopyPlan piece{{view.tensor, view.offset, {view.axes[outer]}},
                   {layer.output, 0, {{view.axes[outer].size, whole.axes[outer].stride}}},
                   rearrange->starts[i][outer],
                   factor,
                   rearrange->factors[i] == Factor{} && input.bits == output.bits &&
                       input.zero_point == output.zero_point};
    for (std::size_t axis = 0; axis < view.axes.size(); ++axis) {
      piece.target.offset += whole.axes[axis].at(rearrange->starts[i][axis]);
      if (axis != outer) add_axis(view.axes[axis], whole.axes[axis], piece);
    }
    piece.source.axes.resize(std::max<std::size_t>(piece.source.axes.size(), 2));
    piece.target.axes.resize(piece.source.axes.size());
    const Axis& run = piece.target.axes.back();
    piece.copies_bytes =
        piece.copies_bytes && run.is_contiguous() && piece.source.axes.back().is_contiguous();
    if (!piece.copies_bytes && run.size > 1 &&
        piece.target.axes.end()[-2].stride == run.at(run.size))
      piece.joined_runs = static_cast<int>(std::max<std::int64_t>(kLongestRun / 2 / run.size, 1));
    job.pieces_.push_back(std::move(piece));
  }
  return job;
}

void CopyJob::reserve(Scratch& scratch) const {
  for (const CopyPlan& piece : pieces_)
    scratch.reserve(std::size_t{1} * piece.joined_runs * piece.source.channels());
}

void CopyJob::run(int task, Scratch& scratch) const {
  for (const CopyPlan& piece : pieces_) {
    const auto within_piece = [&](std::int64_t line) {
      return std::clamp<std::int64_t>(line - piece.first_line, 0, piece.source.axes[0].size);
    };
    const Interval lines{within_piece(first_line(task)), within_piece(first_line(task + 1))};
    if (lines.size() > 0) instructions_->plain.copy_lines(piece, memory_, scratch, lines);
  }
}

}  // namespace npu::cpu
