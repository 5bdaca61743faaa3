#include "runtime/heads/grid_decoder.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "runtime/arithmetic/real.h"
#include "runtime/detections/suppression.h"

namespace npu {
namespace {

/// Calls `visit(cell, position)` for the cells of a height × width × channels view, in order.
template <typename Visit>
void for_each_cell(const View& view, const Visit& visit) {
  int cell = 0;
  for (int y = 0; y < view.axes[0].size; ++y) {
    const std::int64_t row = view.offset + view.axes[0].at(y);
    for (int x = 0; x < view.axes[1].size; ++x) visit(cell++, row + view.axes[1].at(x));
  }
}

/// The lowest quantized logit that passes. Comparing with it rules out nearly all cells cheaply.
int lowest_passing(const Tensor& logits, float threshold) {
  const auto steps = std::views::iota(0, logits.largest());
  const auto fails = [&](int value) {
    return static_cast<float>(sigmoid((value - logits.zero_point) * double{logits.scale})) <=
           threshold;
  };
  return static_cast<int>(std::ranges::partition_point(steps, fails) - steps.begin());
}

}  // namespace

void mark_scoring_cells(const Memory& memory, const View& classes, float threshold,
                        std::span<std::uint8_t> mask) {
  const int lowest = lowest_passing(memory.tensors[classes.tensor], threshold);
  memory.with_elements(classes.tensor, [&, count = classes.channels()](const auto* elements) {
    for_each_cell(classes, [&](int cell, std::int64_t position) {
      mask[cell] = largest_of(elements + position, count) >= lowest ? 1 : 0;
    });
  });
}

GridDecoder::GridDecoder(const Model& model, const GridHead& head) : head_(head) {
  int cells = 0;
  for (const GridHead::Level& level : head.levels) {
    levels_.push_back({&level, cells, GridFunctions::of(model, level)});
    cells += static_cast<int>(level.classes.rows());
  }
}

double GridDecoder::objectness(const Memory& memory, const Level& level, int cell) {
  const std::optional<View>& view = level.layout->objectness;
  return view ? level.functions.objectness(memory.element(view->tensor, view->row_offset(cell)))
              : 1;
}

void GridDecoder::find_candidates(const Results& results, float threshold,
                                  std::vector<Candidate>& candidates) {
  if (results.is_decoded) {
    for (const Proposal& proposal : results.proposals) {
      if (proposal.candidate.score > threshold) candidates.push_back(proposal.candidate);
    }
    return;
  }
  const Memory memory = results.memory();
  const int classes = head_.classes();
  for (const Level& level : levels_) {
    const View& view = level.layout->classes;
    const int lowest = lowest_passing(memory.tensors[view.tensor], threshold);
    memory.with_elements(view.tensor, [&](const auto* elements) {
      for_each_cell(view, [&](int cell, std::int64_t position) {
        const auto* logits = elements + position;
        if (largest_of(logits, classes) < lowest) return;
        const double object = objectness(memory, level, cell);
        if (static_cast<float>(object) <= threshold) return;
        for (int i = 0; i < classes; ++i) {
          if (logits[i] < lowest) continue;
          const auto score = static_cast<float>(object * level.functions.class_score(logits[i]));
          if (score > threshold) candidates.push_back({score, level.first_cell + cell, i});
        }
      });
    });
  }
}

BoxNumbers GridDecoder::raw_box(const Memory& memory, const Level& level, int cell) {
  const View& view = level.layout->boxes;
  const std::int64_t position = view.row_offset(cell);
  BoxNumbers values{};
  for (int i = 0; i < 4; ++i) {
    values[i] = dequantize(memory.element(view.tensor, position + i), memory.tensors[view.tensor]);
  }
  return values;
}

/// The distances to the box's left, top, right and bottom side, in cells.
BoxNumbers GridDecoder::distances(const Memory& memory, const Level& level, int cell) {
  const View& view = level.layout->boxes;
  const int bins = view.channels() / 4;
  BoxNumbers means{};
  memory.with_elements(view.tensor, [&](const auto* elements) {
    const auto* logits = elements + view.row_offset(cell);
    for (int side = 0; side < 4; ++side, logits += bins)
      means[side] = level.functions.mean_bin(logits, bins);
  });
  return means;
}

BoxNumbers GridDecoder::centred_box(const Memory& memory, const Level& level, int cell) const {
  const GridHead::Level& layout = *level.layout;
  const int width = layout.boxes.axes[1].size;
  const BoxNumbers numbers =
      layout.boxes.channels() == 4 ? raw_box(memory, level, cell) : distances(memory, level, cell);
  return GridGeometry::of(head_, layout).centred(numbers, cell % width, cell / width);
}

const GridDecoder::Level& GridDecoder::level_of(int cell) const {
  return *std::prev(std::ranges::upper_bound(levels_, cell, {}, &Level::first_cell));
}

void GridDecoder::add_details(const Results& results, Annotation& annotation) const {
  const int cell = annotation.detection.cell;
  const Level& level = level_of(cell);
  const std::vector<float> extras =
      decode_extras(head_, *level.layout, results.memory(), cell - level.first_cell);
  annotation.keypoints = to_keypoints(head_, extras);
  const std::optional<Preprocessing>& input = results.model()->preprocessing;
  if (head_.prototypes && input)
    annotation.mask =
        make_mask(*head_.prototypes, results.memory(), *input, extras, box(results, cell));
}

Box GridDecoder::box(const Results& results, int cell) const {
  if (results.is_decoded) {
    return std::ranges::lower_bound(
               results.proposals, cell, {},
               [](const Proposal& proposal) { return proposal.candidate.cell; })
        ->box;
  }
  const Level& level = level_of(cell);
  return corners_of(centred_box(results.memory(), level, cell - level.first_cell));
}

Array GridDecoder::output(const Results& results) {
  if (head_.form == GridHead::Form::kSuppressed) return suppressed_output(results);
  const Memory memory = results.memory();
  Array array(ElementType::kFloat32, head_.output_shape());
  const bool cells_last = head_.family == GridHead::Family::kYolov8;
  const std::int64_t cell_step = cells_last ? 1 : array.shape[2];
  const std::int64_t value_step = cells_last ? array.shape[2] : 1;
  for (const Level& level : levels_) {
    const View& view = level.layout->classes;
    for_each_cell(view, [&](int cell, std::int64_t position) {
      std::int64_t next = (level.first_cell + cell) * cell_step;
      const auto put = [&](double value) {
        array.set(std::exchange(next, next + value_step), value);
      };
      std::ranges::for_each(head_.form == GridHead::Form::kRawBoxes
                                ? raw_box(memory, level, cell)
                                : centred_box(memory, level, cell),
                            put);
      if (level.layout->objectness) put(objectness(memory, level, cell));
      for (int i = 0; i < view.channels(); ++i) {
        put(level.functions.class_score(memory.element(view.tensor, position + i)));
      }
      std::ranges::for_each(decode_extras(head_, *level.layout, memory, cell), put);
    });
  }
  return array;
}

/// A model's own suppression gives each cell its best class only, and fills up with zeros.
Array GridDecoder::suppressed_output(const Results& results) {
  std::vector<Candidate> best;
  find_candidates(results, head_.built_in.score, best);
  keep_best_classes(best);
  std::vector<Detection> kept;
  suppress(best, [&](int cell) { return box(results, cell); }, head_.built_in, kept);
  Array array(ElementType::kFloat32, head_.output_shape());
  std::int64_t next = 0;
  for (const auto& [class_id, score, corners, cell] : kept) {
    for (const float value : {corners.left, corners.top, corners.right, corners.bottom, score,
                              static_cast<float>(class_id)}) {
      array.set(next++, value);
    }
  }
  return array;
}

}  // namespace npu
