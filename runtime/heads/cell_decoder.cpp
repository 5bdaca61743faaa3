#include "runtime/heads/cell_decoder.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "runtime/arithmetic/real.h"
#include "runtime/detections/suppression.h"

namespace npu {
namespace {

/// A search may run over the values of this many anchors that lie side by side.
constexpr int kMostSharedAnchors = 3;

/// Calls `visit(cell, position)` for the cells of a height × width × channels view, in order.
template <typename Visit>
void for_each_cell(const View& view, const Visit& visit) {
  int cell = 0;
  for (int y = 0; y < view.axes[0].size; ++y) {
    const std::int64_t row = view.offset + view.axes[0].at(y);
    for (int x = 0; x < view.axes[1].size; ++x) visit(cell++, row + view.axes[1].at(x));
  }
}

/// Calls `visit(cell)` for the cells of such a view that have a value of `lowest` or more.
template <typename Visit>
void for_each_passing_cell(const Memory& memory, const View& view, int lowest, const Visit& visit) {
  const Axis& columns = view.axes[1];
  const int count = view.channels();
  const bool is_dense = columns.table.empty() && columns.stride >= count &&
                        columns.stride <= kMostSharedAnchors * count;
  memory.with_elements(view.tensor, [&](const auto* elements) {
    for (int y = 0; y < view.axes[0].size; ++y) {
      const auto* row = elements + view.offset + view.axes[0].at(y);
      // Most rows have none, and one long run is searched much faster than many short ones.
      if (is_dense && largest_of(row, (columns.size - 1) * columns.stride + count) < lowest)
        continue;
      for (int x = 0; x < columns.size; ++x) {
        if (largest_of(row + columns.at(x), count) >= lowest) visit(y * columns.size + x);
      }
    }
  });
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

/// What each factor of a score must be above, for the score to be above the threshold.
float least_factor(const CellHead& head, float threshold) {
  const bool takes_root = head.scores == CellHead::Scores::kGeometricMean;
  return takes_root && threshold > 0 ? threshold * threshold : threshold;
}

template <typename Visit>
void for_each_scoring_cell(const Memory& memory, const CellHead& head, const CellHead::Level& level,
                           float threshold, const Visit& visit) {
  const View& gate = gate_of(head, level);
  for_each_passing_cell(memory, gate,
                        lowest_passing(memory.tensors[gate.tensor], least_factor(head, threshold)),
                        visit);
}

}  // namespace

const View& gate_of(const CellHead& head, const CellHead::Level& level) {
  return level.objectness && head.scores == CellHead::Scores::kSigmoid ? *level.objectness
                                                                       : level.classes;
}

void mark_scoring_cells(const Memory& memory, const CellHead& head, const CellHead::Level& level,
                        float threshold, std::span<std::uint8_t> mask) {
  std::ranges::fill(mask, 0);
  for_each_scoring_cell(memory, head, level, threshold, [&](int cell) { mask[cell] = 1; });
}

CellDecoder::CellDecoder(const Model& model, const CellHead& head) : head_(head) {
  int cells = 0;
  for (const CellHead::Level& level : head.levels) {
    levels_.push_back({&level, cells, CellFunctions::of(model, level)});
    cells += static_cast<int>(level.classes.rows());
  }
}

double CellDecoder::objectness(const Memory& memory, const Level& level, int cell) {
  const std::optional<View>& view = level.layout->objectness;
  return view ? level.functions.objectness(memory.element(view->tensor, view->row_offset(cell)))
              : 1;
}

void CellDecoder::find_candidates(const Results& results, float threshold,
                                  std::vector<Candidate>& candidates) {
  if (results.is_decoded) {
    for (const Proposal& proposal : results.proposals) {
      if (proposal.candidate.score > threshold) candidates.push_back(proposal.candidate);
    }
    return;
  }
  const Memory memory = results.memory();
  if (head_.scores == CellHead::Scores::kSoftmax) {
    find_by_softmax(memory, threshold, candidates);
    return;
  }
  const int classes = head_.classes();
  const bool takes_root = head_.scores == CellHead::Scores::kGeometricMean;
  const float least = least_factor(head_, threshold);
  for (const Level& level : levels_) {
    const View& view = level.layout->classes;
    const int lowest = lowest_passing(memory.tensors[view.tensor], least);
    for_each_scoring_cell(memory, head_, *level.layout, threshold, [&](int cell) {
      const double object = objectness(memory, level, cell);
      if (static_cast<float>(object) <= least) return;
      memory.with_elements(view.tensor, [&](const auto* elements) {
        const auto* logits = elements + view.row_offset(cell);
        for (int i = 0; i < classes; ++i) {
          if (logits[i] < lowest) continue;
          const double product = object * level.functions.class_score(logits[i]);
          const auto score = static_cast<float>(takes_root ? std::sqrt(product) : product);
          if (score > threshold) candidates.push_back({score, level.first_cell + cell, i});
        }
      });
    });
  }
}

void CellDecoder::find_by_softmax(const Memory& memory, float threshold,
                                  std::vector<Candidate>& candidates) const {
  const int classes = head_.classes();
  for (const Level& level : levels_) {
    const View& view = level.layout->classes;
    const QuantizedFunction<false> weight(-memory.tensors[view.tensor].scale, 0);
    memory.with_elements(view.tensor, [&](const auto* elements) {
      for_each_cell(view, [&](int cell, std::int64_t position) {
        const auto* logits = elements + position;
        const int largest = largest_of(logits, classes);
        if (weight(largest - largest_of(logits + 1, classes - 1)) <= threshold) return;
        double total = 0;
        for (int i = 0; i < classes; ++i) total += weight(largest - logits[i]);
        const double share = objectness(memory, level, cell) / total;
        for (int i = 1; i < classes; ++i) {
          const auto score = static_cast<float>(share * weight(largest - logits[i]));
          if (score > threshold) candidates.push_back({score, level.first_cell + cell, i});
        }
      });
    });
  }
}

BoxNumbers CellDecoder::raw_box(const Memory& memory, const Level& level, int cell) {
  const View& view = level.layout->boxes;
  const std::int64_t position = view.row_offset(cell);
  BoxNumbers values{};
  for (int i = 0; i < 4; ++i) {
    values[i] = dequantize(memory.element(view.tensor, position + i), memory.tensors[view.tensor]);
  }
  return values;
}

/// The distances to the box's left, top, right and bottom side, in cells.
BoxNumbers CellDecoder::distances(const Memory& memory, const Level& level, int cell) {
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

BoxNumbers CellDecoder::centred_box(const Memory& memory, int cell) const {
  const Level& level = level_of(cell);
  const CellHead::Level& layout = *level.layout;
  const int own = cell - level.first_cell;
  const int x = own % layout.boxes.axes[1].size;
  const int y = own / layout.boxes.axes[1].size;
  const CellGeometry geometry = CellGeometry::of(head_, layout);
  const BoxNumbers box = geometry.centred(
      layout.boxes.channels() == 4 ? raw_box(memory, level, own) : distances(memory, level, own), x,
      y);
  if (!head_.is_oriented() || head_.coding != CellHead::Coding::kDistances) return box;
  // The distances are measured along the turned sides, so the box turns about the cell.
  const BoxNumbers pivot = geometry.centred({}, x, y);
  const auto [cosine, sine] = unit_vector(extras(memory, cell)[0]);
  const double along = box[0] - pivot[0];
  const double across = box[1] - pivot[1];
  return {pivot[0] + along * cosine - across * sine, pivot[1] + along * sine + across * cosine,
          box[2], box[3]};
}

const CellDecoder::Level& CellDecoder::level_of(int cell) const {
  return *std::prev(std::ranges::upper_bound(levels_, cell, {}, &Level::first_cell));
}

Box CellDecoder::box(const Results& results, int cell) const {
  if (results.is_decoded) {
    return std::ranges::lower_bound(
               results.proposals, cell, {},
               [](const Proposal& proposal) { return proposal.candidate.cell; })
        ->box;
  }
  return head_.is_oriented() ? hull_of(polygon(results, cell))
                             : corners_of(centred_box(results.memory(), cell));
}

Array CellDecoder::output(const Results& results) {
  if (head_.form == CellHead::Form::kSuppressed) return suppressed_output(results);
  const Memory memory = results.memory();
  Array array(ElementType::kFloat32, head_.output_shape());
  const bool cells_last = head_.puts_cells_last();
  const std::int64_t cell_step = cells_last ? 1 : array.shape[2];
  const std::int64_t value_step = cells_last ? array.shape[2] : 1;
  for (const Level& level : levels_) {
    const View& view = level.layout->classes;
    for_each_cell(view, [&](int cell, std::int64_t position) {
      std::int64_t next = (level.first_cell + cell) * cell_step;
      const auto put = [&](double value) {
        array.set(std::exchange(next, next + value_step), value);
      };
      std::ranges::for_each(head_.form == CellHead::Form::kRawBoxes
                                ? raw_box(memory, level, cell)
                                : centred_box(memory, level.first_cell + cell),
                            put);
      if (level.layout->objectness) put(objectness(memory, level, cell));
      for (int i = 0; i < view.channels(); ++i) {
        put(level.functions.class_score(memory.element(view.tensor, position + i)));
      }
      std::ranges::for_each(extras(memory, level.first_cell + cell), put);
    });
  }
  return array;
}

/// A model's own suppression gives each cell its best class only, and fills up with zeros.
Array CellDecoder::suppressed_output(const Results& results) {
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
