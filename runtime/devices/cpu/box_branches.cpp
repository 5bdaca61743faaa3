#include "runtime/devices/cpu/box_branches.h"

#include <algorithm>

#include "runtime/heads/cell_decoder.h"

namespace npu::cpu {
namespace {

/// How often each tensor is read by a layer, an output or a level of the head.
std::vector<int> count_readers(const Model& model, const CellHead& head) {
  std::vector<int> readers(model.tensors.size());
  for (const Layer& layer : model.layers) {
    for (const int tensor : tensors_read(layer)) ++readers[tensor];
  }
  for (const Output& output : model.outputs) {
    for (const Concatenation::Piece& piece : output.concatenation.pieces)
      ++readers[piece.view.tensor];
  }
  for (const Download& download : model.segments[0].downloads) {
    for (const Concatenation::Piece& piece : download.concatenation.pieces)
      ++readers[piece.view.tensor];
  }
  for (const int tensor : head.tensors()) ++readers[tensor];
  return readers;
}

/// Marks the input pixels that a convolution reads for the marked output pixels.
void mark_windows(const Convolution& convolution, const Shape& output,
                  std::span<const std::uint8_t> wanted, const Shape& input,
                  std::span<std::uint8_t> needed) {
  std::ranges::fill(needed, 0);
  const auto reach = [](const Window& window, std::int64_t index, std::int64_t size) {
    const std::int64_t first = window.source(static_cast<int>(index), 0);
    return Interval{std::max<std::int64_t>(first, 0), std::min(first + window.extent(), size)};
  };
  for (std::int64_t pixel = 0; pixel < std::ssize(wanted); ++pixel) {
    if (wanted[pixel] == 0) continue;
    const Interval rows = reach(convolution.rows, pixel / output[2], input[1]);
    const Interval columns = reach(convolution.columns, pixel % output[2], input[2]);
    for (std::int64_t y = rows.first; y < rows.end; ++y) {
      for (std::int64_t x = columns.first; x < columns.end; ++x) needed[y * input[2] + x] = 1;
    }
  }
}

/// Whether the view is the whole of a tensor with one picture, with or without its batch axis.
bool is_whole_picture(const View& view, const Shape& shape) {
  if (shape.size() != 4 || shape[0] != 1 || view.offset != 0 || view.axes.size() < 3 ||
      count_elements(view.shape()) != count_elements(shape))
    return false;
  const View whole = dense_view(view.tensor, shape);
  return std::equal(whole.axes.end() - 3, whole.axes.end(), view.axes.end() - 3,
                    [](const Axis& a, const Axis& b) {
                      return a.size == b.size && b.table.empty() &&
                             (a.size == 1 || a.stride == b.stride);
                    });
}

}  // namespace

BoxBranches::BoxBranches(const Model& model) : model_(model), wanted_(model.layers.size()) {
  const CellHead* head = model.cell_head();
  std::vector<bool> is_lazy(model.layers.size());
  if (head != nullptr && head->scores == CellHead::Scores::kSigmoid && model.segments.size() == 1) {
    const std::vector<int> readers = count_readers(model, *head);
    const auto add_branch = [&](const CellHead::Level& level, const View& last) {
      Branch branch{&level, {}};
      for (const View* view = &last; !level.objectness && readers[view->tensor] == 1;) {
        const auto layer = std::ranges::find(model.layers, view->tensor, &Layer::output);
        const Tensor& tensor = model.tensors[view->tensor];
        if (layer == model.layers.end() || !TiledConvolution::takes(*layer) ||
            !is_whole_picture(*view, tensor.shape))
          break;
        branch.stages.push_back({static_cast<int>(layer - model.layers.begin()),
                                 std::vector<std::uint8_t>(tensor.rows())});
        is_lazy[branch.stages.back().layer] = true;
        view = layer->inputs.data();
      }
      if (!branch.stages.empty()) branches_.push_back(std::move(branch));
    };
    for (const CellHead::Level& level : head->levels) {
      add_branch(level, level.boxes);
      if (level.extras) add_branch(level, *level.extras);
    }
  }
  for (const Branch& branch : branches_) {
    for (const Stage& stage : branch.stages) wanted_[stage.layer] = stage.mask;
  }
  for (const bool lazy : {false, true}) {
    first_ = static_cast<int>(order_.size());
    for (int i = 0; i < std::ssize(model.layers); ++i) {
      if (is_lazy[i] == lazy) order_.push_back(i);
    }
  }
}

void BoxBranches::select(const Memory& memory, float score) {
  for (Branch& branch : branches_) {
    const Stage* later = nullptr;
    for (Stage& stage : branch.stages) {
      if (!(score > 0)) {
        std::ranges::fill(stage.mask, 1);
      } else if (later == nullptr) {
        mark_scoring_cells(memory, branch.level->classes, score, stage.mask);
      } else {
        const Layer& reader = model_.layers[later->layer];
        mark_windows(std::get<Convolution>(reader.operation), model_.tensors[reader.output].shape,
                     later->mask, model_.tensors[reader.inputs[0].tensor].shape, stage.mask);
      }
      later = &stage;
    }
  }
}

}  // namespace npu::cpu
