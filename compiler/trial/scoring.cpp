#include "compiler/trial/scoring.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/head/float_decoder.h"
#include "compiler/support/statistics.h"
#include "runtime/detections/suppression.h"
#include "runtime/heads/output_map.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

using Series = TrialPictures::Series;
using enum TaskHead::Task;
using Numbers = std::vector<double>;

constexpr float kConfident = 0.25F;
constexpr std::size_t kFewestObjects = 4;
constexpr double kRelativeMargin = 0.08;

double mean_of(const Numbers& values) {
  return values.empty()
             ? 0
             : std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double correlation(Numbers a, Numbers b) {
  for (Numbers* values : {&a, &b}) {
    const double mean = mean_of(*values);
    for (double& value : *values) value -= mean;
  }
  return cosine(a, b);
}

/// For each picture, its likeness to its own altered copy, and to the copies of some others.
std::array<Numbers, 2> compare_with_copies(const std::vector<Numbers>& plain,
                                           const std::vector<Numbers>& altered,
                                           const auto& likeness) {
  constexpr std::size_t kOthers = 8;
  std::array<Numbers, 2> result;
  for (std::size_t i = 0, count = plain.size(); i < count; ++i) {
    Numbers others;
    for (std::size_t step = 1; step < std::min(count, kOthers + 1); ++step)
      others.push_back(likeness(plain[i], altered[(i + step) % count]));
    result[0].push_back(likeness(plain[i], altered[i]));
    result[1].push_back(count > 1 ? mean_of(others) : 1);
  }
  return result;
}

/// A box, and what the moved picture has of it.
struct Match {
  float score;
  float overlap;  ///< With a box where it should be.
  float chance;   ///< With a box where it should not be.
};

/// The mean overlap, or 0 where that does not show that boxes follow their objects. Misread numbers
/// can make so many large boxes that one lies near any place.
double rate_matches(std::vector<Match> matches) {
  // Where few are confident, the best of the faint ones have to do.
  std::ranges::stable_sort(matches, std::greater{}, &Match::score);
  const std::size_t confident =
      std::ranges::count_if(matches, [](const Match& match) { return match.score > kConfident; });
  matches.resize(std::min(std::max(confident, 2 * kFewestObjects), matches.size()));
  double weight = 0;
  double fit = 0;
  double chance = 0;
  for (const Match& match : matches) {
    weight += match.score * match.score;
    fit += match.score * match.score * match.overlap;
    chance += match.score * match.score * match.chance;
  }
  const bool follows = fit > 0.8 * weight || fit > std::max(0.6 * weight, chance + 0.15 * weight);
  return matches.size() >= kFewestObjects && follows ? fit / weight : 0;
}

struct Maps {
  /// For each picture: a class map's classes, a matte's probabilities, or else the largest values.
  std::vector<Numbers> values;
  double decisiveness;  ///< 1 where every pixel is sure.
};

class Trial {
 public:
  Trial(const HeadProposal& proposal, const Preprocessing& steps, TrialPictures& pictures)
      : proposal_(proposal),
        steps_(steps),
        pictures_(pictures),
        decoder_(pictures.graph(), steps, proposal.head, proposal.layout.get()) {}

  Outcome try_boxes() {
    const Thresholds best_few{0.02F, 0.7F, 20};
    const auto plain = detect(Series::kPlain, best_few);
    const auto moved = detect(Series::kMoved, best_few);
    Outcome outcome;
    std::vector<Match> matches;
    for (std::size_t i = 0; i < plain.size(); ++i) {
      double& score = outcome.scores.emplace_back();
      for (std::size_t rank = 0; rank < plain[i].size(); ++rank) {
        const Detection& box = plain[i][rank].detection;
        const Box place = pictures_.moved(box.box);
        const auto [shared, copy_score] = find_copy(place, box.class_id, moved[i]);
        if (rank < 3) {
          const auto height = static_cast<float>(steps_.height);
          const Box flipped{place.left, height - place.bottom, place.right, height - place.top};
          matches.push_back({box.score, shared, find_copy(flipped, box.class_id, moved[i]).first});
        }
        if (box.score <= kConfident) continue;
        ++outcome.objects;
        if (shared > 0.5F) score += box.score * copy_score;
      }
    }
    outcome.fit = rate_matches(std::move(matches));
    outcome.is_telling =
        outcome.fit > 0 && std::reduce(outcome.scores.begin(), outcome.scores.end()) > 1;
    outcome.margin = kRelativeMargin * outcome.mean();
    if (outcome.fit > 0 && proposal_.thresholds.iou >= 1) {
      const auto count = [&](float iou) {
        std::size_t sum = 0;
        for (const auto& found : detect(Series::kPlain, {kConfident, iou, 300}))
          sum += found.size();
        return sum;
      };
      outcome.has_duplicates = 3 * count(0.7F) < 2 * count(1);
    }
    return outcome;
  }

  /// Features should tell pictures apart by far more than they change with the light and the side.
  Outcome try_features() {
    const Graph& graph = pictures_.graph();
    std::string name = graph.outputs[proposal_.head.task()->output].name;
    for (const Node& node : graph.nodes) {
      if (!proposal_.head.is(kEmbedding) && count_macs(graph, node) > 0) name = node.inputs[0];
    }
    const auto pooled = [&](Series series) {
      std::vector<Numbers> list;
      for (const NamedArrays& run : pictures_.run(steps_, series, {name})) {
        const Array& array = run.at(name);
        const std::int64_t pixels = array.shape.size() == 4 ? array.shape[2] * array.shape[3] : 1;
        Numbers& features = list.emplace_back(array.bytes.empty() ? 0 : array.size() / pixels);
        for (std::int64_t i = 0; i < std::ssize(features) * pixels; ++i)
          features[i / pixels] += array.get(i);
      }
      return list;
    };
    const auto [same, others] =
        compare_with_copies(pooled(Series::kPlain), pooled(Series::kDimmed), cosine<double>);
    Outcome outcome{.margin = 0.1, .fit = 1};
    for (std::size_t i = 0; i < same.size(); ++i)
      outcome.scores.push_back(std::log((1.0001 - others[i]) / (1.0001 - same[i])));
    outcome.is_telling = same.size() >= 8 && mean_of(others) < 0.98 && outcome.mean() > 1;
    return outcome;
  }

  Outcome try_map() {
    const auto [plain, decisiveness] = read_maps(Series::kPlain);
    const bool is_matte = proposal_.head.is(kMatte);
    const auto likeness = [&](const Numbers& a, const Numbers& b) {
      if (proposal_.head.is(kDepth) || proposal_.head.is(kHeatmaps)) return correlation(a, b);
      double shared = 0.01 * static_cast<double>(a.size());
      double all = shared;
      for (std::size_t i = 0; i < a.size(); ++i) {
        shared += is_matte ? std::min(a[i], b[i]) : a[i] == b[i] ? 1 : 0;
        all += is_matte ? std::max(a[i], b[i]) : 1;
      }
      return shared / all;
    };
    const auto [same, others] =
        compare_with_copies(plain, read_maps(Series::kMirrored).values, likeness);
    Outcome outcome;
    for (std::size_t i = 0; i < same.size(); ++i) outcome.scores.push_back(same[i] - others[i]);
    outcome.margin = kRelativeMargin * std::abs(outcome.mean());
    outcome.is_telling = same.size() >= 8 && outcome.mean() > 0.1 && mean_of(same) > 0.6;
    const bool has_sigmoid = is_matte && !proposal_.head.task()->gives_logits;
    const bool fits = proposal_.head.is(kDepth)
                          ? outcome.is_telling
                          : decisiveness > 0.8 && (outcome.is_telling || has_sigmoid);
    outcome.copies_picture = copies_picture();
    outcome.fit = fits && !outcome.copies_picture ? 1 : 0;
    return outcome;
  }

  Outcome try_text() {
    const Series series = proposal_.head.is(kText) ? Series::kLines : Series::kSigns;
    const auto runs =
        detect(series, {series == Series::kLines ? 0 : proposal_.thresholds.score, 1, 300});
    Outcome outcome;
    for (int i = 0; i < std::ssize(runs); ++i) {
      const std::vector<WrittenPicture::Line> lines = pictures_.write(series, i).lines;
      Numbers found;
      for (const auto& [text, box] : lines) {
        double& best = found.emplace_back();
        for (const Annotation& each : runs[i])
          best = std::max(
              best, each.text ? rate_reading(*each.text, text) : rate_region(each.detection, box));
      }
      outcome.scores.push_back(mean_of(found));
    }
    outcome.margin = kRelativeMargin * outcome.mean();
    outcome.is_telling = outcome.mean() > 0.4;
    outcome.fit = outcome.is_telling ? 1 : 0;
    return outcome;
  }

 private:
  static constexpr int kMapSide = 48;  ///< Maps are compared at so many places along each side.

  std::vector<std::vector<Annotation>> detect(Series series, const Thresholds& thresholds) {
    const std::vector<NamedArrays>& runs = pictures_.run(steps_, series, decoder_.names());
    std::vector<std::vector<Annotation>> found(runs.size());
    pictures_.workers().for_each("", static_cast<int>(runs.size()), [&](int i, int /*worker*/) {
      found[i] = annotate_all(decoder_.load(runs[i]), thresholds);
    });
    return found;
  }

  /// The overlap and the score of the moved picture's box of this class that is most like `place`.
  static std::pair<float, float> find_copy(const Box& place, int class_id,
                                           const std::vector<Annotation>& moved) {
    std::pair<float, float> best;
    for (const Annotation& each : moved) {
      const Detection& copy = each.detection;
      if (copy.class_id == class_id) best = std::max(best, {overlap(place, copy.box), copy.score});
    }
    return best;
  }

  static double rate_reading(const Text& text, const std::string& truth) {
    const auto plain = [](std::string line) {
      std::erase(line, ' ');
      for (char& letter : line)
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
      return line;
    };
    const auto edits = static_cast<double>(edit_distance(plain(text.characters), plain(truth)));
    return text.score * (1 - edits / static_cast<double>(plain(truth).size()));
  }

  /// A map that is high everywhere has found no line, however large the sign is.
  [[nodiscard]] double rate_region(const Detection& found, const Box& truth) const {
    const bool is_line = found.box.height() < static_cast<float>(steps_.height);
    return is_line && overlap(found.box, truth) > 0.5F ? found.score : 0;
  }

  /// Calls `visit` with the map and each of its compared pixels. The mirrored series is turned
  /// back.
  std::vector<Numbers> sample_maps(Series series, const auto& visit) {
    OutputMap map(decoder_.model(), *decoder_.model().head->task());
    const MapLayout& layout = map.layout();
    std::vector<Numbers> maps;
    for (const NamedArrays& run : pictures_.run(steps_, series, decoder_.names())) {
      Numbers& values = maps.emplace_back(kMapSide * kMapSide);
      if (!map.read(decoder_.load(run))) continue;
      for (int i = 0; i < std::ssize(values); ++i) {
        const int x = (2 * (i % kMapSide) + 1) * layout.width / (2 * kMapSide);
        const int y = (2 * (i / kMapSide) + 1) * layout.height / (2 * kMapSide);
        values[i] =
            visit(map, y * layout.width + (series == Series::kMirrored ? layout.width - 1 - x : x));
      }
    }
    return maps;
  }

  Maps read_maps(Series series) {
    Numbers certainties;
    std::vector<Numbers> maps = sample_maps(series, [&](OutputMap& map, int pixel) -> double {
      const int best = map.best_channel(pixel);
      const double probability = map.probabilities(pixel)[best];
      certainties.push_back(proposal_.head.is(kMatte) ? 1 - 4 * probability * (1 - probability)
                                                      : probability);
      if (proposal_.head.is(kMatte)) return probability;
      return proposal_.head.is(kClassMap) && map.layout().channels > 1 ? best : map.at(pixel, best);
    });
    // A depth map has no logit far below 0, though all of its values would make a sure matte.
    const auto has_background = [](const Numbers& map) { return std::ranges::min(map) < 0.1; };
    const bool is_all_foreground =
        proposal_.head.is(kMatte) && std::ranges::none_of(maps, has_background);
    return {std::move(maps), is_all_foreground ? 0 : mean_of(certainties)};
  }

  bool copies_picture() {
    const std::vector<Numbers> maps =
        sample_maps(Series::kPlain, [](OutputMap& map, int pixel) { return map.at(pixel); });
    Numbers correlations;
    for (std::size_t i = 0; i < maps.size(); ++i) {
      const Image small = to_image(pictures_.images()[i].frame(), kMapSide, kMapSide);
      Numbers green;
      for (std::size_t k = 1; k < small.pixels.size(); k += 3) green.push_back(small.pixels[k]);
      correlations.push_back(correlation(maps[i], green));
    }
    return std::abs(mean_of(correlations)) > 0.6;
  }

  const HeadProposal& proposal_;
  const Preprocessing& steps_;
  TrialPictures& pictures_;
  FloatDecoder decoder_;
};

}  // namespace

double Outcome::mean() const {
  return mean_of(scores);
}

Outcome try_head(const HeadProposal& proposal, const Preprocessing& steps,
                 TrialPictures& pictures) {
  Trial trial(proposal, steps, pictures);
  const TaskHead* head = proposal.head.task();
  if (head == nullptr) return trial.try_boxes();
  if (head->task == kText || head->task == kTextRegions) return trial.try_text();
  return head->reads_map() ? trial.try_map() : trial.try_features();
}

}  // namespace npu
