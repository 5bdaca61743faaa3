#include "runtime/devices/cuda/plan/plan.h"

#include <algorithm>
#include <set>

#include "runtime/devices/cuda/kernels/frames.h"
#include "runtime/devices/cuda/plan/layers.h"

namespace npu::cuda {
namespace {

std::optional<Launch> plan_preprocessing(const Model& model) {
  const std::optional<Preprocessing>& steps = model.preprocessing;
  if (!steps) return std::nullopt;
  const auto pixels = static_cast<std::uint32_t>(steps->width * steps->height);
  return Launch(
      "preprocess",
      PreprocessArguments{Divisor::of(steps->width), pixels, steps->color, steps->pad_value},
      pixels);
}

/// The model's head, if the GPU can decode it. Otherwise null.
const CellHead* find_decoded_head(const Model& model) {
  const CellHead* head = model.cell_head();
  if (head == nullptr || model.segments.empty() || head->scores != CellHead::Scores::kSigmoid ||
      head->is_oriented())
    return nullptr;
  const auto is_short = [&](int tensor) { return model.tensors[tensor].bits <= 16; };
  return std::ranges::all_of(head->tensors(), is_short) ? head : nullptr;
}

Launch plan_decoding(Layout& layout, const CellHead& head) {
  std::vector<DecodedLevel> levels;
  std::int64_t first_cell = 0;
  std::int64_t most_cells = 0;
  for (const CellHead::Level& level : head.levels) {
    const std::int64_t cells = level.classes.rows();
    levels.push_back({layout.rows_of(level.boxes),
                      level.objectness ? layout.rows_of(*level.objectness) : Operand{},
                      layout.rows_of(level.classes), level.objectness.has_value(),
                      layout.tensor(level.boxes.tensor).scale,
                      layout.tensor(level.classes.tensor).scale,
                      Divisor::of(level.classes.axes[1].size), static_cast<std::uint32_t>(cells),
                      static_cast<int>(first_cell), CellGeometry::of(head, level),
                      CellFunctions::of(layout.model(), level)});
    first_cell += cells;
    most_cells = std::max(most_cells, cells);
  }
  return {"decode", DecodeArguments{layout.store(levels)}, most_cells,
          static_cast<std::uint32_t>(levels.size())};
}

/// The tensors that the host reads even where the GPU decodes the head.
std::set<int> find_always_read(const Model& model, const CellHead& head) {
  std::set<int> tensors;
  const auto add = [&](const Concatenation& concatenation) {
    for (const Concatenation::Piece& piece : concatenation.pieces)
      tensors.insert(piece.view.tensor);
  };
  for (const Output& output : model.outputs) add(output.concatenation);
  for (const Segment& segment : model.segments) {
    for (const Download& download : segment.downloads) add(download.concatenation);
  }
  if (head.prototypes) tensors.insert(head.prototypes->tensor);
  for (const CellHead::Level& level : head.levels) {
    if (level.extras) tensors.insert(level.extras->tensor);
  }
  return tensors;
}

/// A tensor is downloaded after the segment that writes it.
std::vector<Traffic> plan_traffic(const Model& model, const CellHead* head) {
  const std::vector<int> listed = leaving_tensors(model);
  const std::set<int> leaving(listed.begin(), listed.end());
  const std::set<int> always_read = head != nullptr ? find_always_read(model, *head) : leaving;
  std::vector<Traffic> segments(model.segments.size());
  for (int i = 0; i < std::ssize(segments); ++i) {
    Traffic& traffic = segments[i];
    for (const Upload& upload : model.segments[i].uploads)
      traffic.uploads.push_back(upload.view.tensor);
    std::vector<int> written = traffic.uploads;
    const Interval layers = layers_of(model, i);
    for (std::int64_t layer = layers.first; layer < layers.end; ++layer)
      written.push_back(model.layers[layer].output);
    for (const int tensor : written) {
      if (!leaving.contains(tensor)) continue;
      const bool may_stay =
          !always_read.contains(tensor) && std::ranges::count(traffic.uploads, tensor) == 0;
      (may_stay ? segments.back().undecoded : traffic.downloads).push_back(tensor);
    }
  }
  return segments;
}

}  // namespace

Plan make_plan(const Model& model) {
  Layout layout(model);
  const CellHead* head = find_decoded_head(model);
  Plan plan{.places = layout.places(),
            .segments = plan_traffic(model, head),
            .preprocessing = plan_preprocessing(model)};
  for (const Layer& layer : model.layers) plan.layers.push_back(plan_layer(layout, layer));
  if (head != nullptr) plan.decoding = plan_decoding(layout, *head);
  plan.frame_bytes = layout.frame_bytes();
  plan.constants = layout.take_constants();
  return plan;
}

}  // namespace npu::cuda
