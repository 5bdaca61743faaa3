#include "runtime/devices/cpu/element_job.h"

#include "runtime/support/rounding.h"

namespace npu::cpu {
namespace {

/// This many elements stay in the first-level cache.
constexpr int kGroupElements = 2048;
constexpr std::int64_t kGroupsPerTask = 4;

View without_single_axes(View view) {
  for (const Axis& axis : view.axes) view.offset += axis.size == 1 ? axis.at(0) : 0;
  std::erase_if(view.axes, [](const Axis& axis) { return axis.size == 1; });
  while (view.axes.size() < 2) view.axes.insert(view.axes.begin(), Axis{});
  return view;
}

}  // namespace

std::optional<ElementPlan> ElementJob::plan(const Layer& layer, const Memory& memory) {
  const auto* arithmetic = std::get_if<Arithmetic>(&layer.operation);
  if (arithmetic == nullptr) return std::nullopt;
  const Tensor& a = memory.tensors[layer.inputs[0].tensor];
  const Tensor& b = memory.tensors[layer.inputs[1].tensor];
  ElementPlan plan{memory,
                   {without_single_axes(layer.inputs[0]), without_single_axes(layer.inputs[1])},
                   layer.output,
                   *arithmetic};
  const auto [mantissa, shift] = arithmetic->factor;
  if (arithmetic->kind == Arithmetic::Kind::kAdd && std::max(a.bits, b.bits) <= 16 &&
      suits_split_factor(shift))
    return plan;
  if (arithmetic->kind != Arithmetic::Kind::kMultiply) return std::nullopt;
  if (std::max(a.bits, b.bits) == 8 && suits_split_factor(shift)) return plan;
  plan.product_factor = exact_factor(1.0 * a.largest() * b.largest(), mantissa, shift);
  return plan.product_factor ? std::optional(plan) : std::nullopt;
}

ElementJob::ElementJob(ElementPlan plan, const InstructionSet& instructions)
    : plan_(std::move(plan)),
      instructions_(&instructions),
      line_rows_(plan_.inputs[0].axes.end()[-2].size),
      group_rows_(std::clamp(kGroupElements / plan_.inputs[0].channels(), 1, line_rows_)),
      groups_(plan_.inputs[0].rows() / line_rows_ * divide_up(line_rows_, group_rows_)) {}

void ElementJob::reserve(Scratch& scratch) const {
  scratch.reserve(std::size_t{1} * group_rows_ * plan_.inputs[0].channels());
}

int ElementJob::tasks() const {
  return static_cast<int>(divide_up(groups_, kGroupsPerTask));
}

std::int64_t ElementJob::first_row(std::int64_t group) const {
  const int per_line = divide_up(line_rows_, group_rows_);
  return group / per_line * line_rows_ + group % per_line * group_rows_;
}

Interval ElementJob::elements_of(int task) const {
  const int length = plan_.inputs[0].channels();
  return {first_row(task * kGroupsPerTask) * length,
          first_row(std::min((task + 1) * kGroupsPerTask, groups_)) * length};
}

void ElementJob::run(int task, Scratch& scratch) const {
  for (std::int64_t group = task * kGroupsPerTask;
       group < std::min((task + 1) * kGroupsPerTask, groups_); ++group) {
    const std::int64_t first = first_row(group);
    instructions_->plain.combine_elements(plan_, scratch, first,
                                          static_cast<int>(first_row(group + 1) - first));
  }
}

}  // namespace npu::cpu
