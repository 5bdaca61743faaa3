#include "compiler/trial/decide.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/trial/scoring.h"
#include "compiler/trial/told.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

using Proof = HeadProposal::Proof;
using enum TaskHead::Task;

/// A later head has to fit better than an earlier one by this much.
constexpr double kFitMargin = 0.004;
/// Rows have hundreds of readings, so the best has to fit this well to be no accident.
constexpr double kLeastFitOfRows = 0.7;
/// So many confident boxes that do not follow the picture contradict a head.
constexpr int kContradictingObjects = 20;

/// Whether nearly all models with this head share one preprocessing, so that it holds untested.
bool has_firm_habit(const HeadProposal& proposal) {
  const Head& head = proposal.head;
  return proposal.usual.normalizes() &&
         (head.task() == nullptr || head.is(kClasses) || head.is(kText) || head.is(kTextRegions));
}

/// Whether the challenger is better by more than the margin, and by more than chance.
bool beats(const Outcome& challenger, const Outcome& holder, double deviations) {
  const double lead = challenger.mean() - holder.mean();
  const auto count = static_cast<double>(holder.scores.size());
  double squares = 0;
  for (std::size_t i = 0; i < holder.scores.size(); ++i)
    squares += std::pow(challenger.scores[i] - holder.scores[i] - lead, 2);
  return lead > holder.margin && lead > deviations * std::sqrt(squares) / std::max(count - 1, 0.1);
}

class Decider {
 public:
  Decider(const Graph& graph, const Preprocessing& input, HeadProposals proposals,
          const TrialRequest& request, const Workers& workers)
      : graph_(graph),
        input_(input),
        proposals_(std::move(proposals)),
        request_(request),
        workers_(workers),
        told_(gather_told(graph, input, request.given, workers)) {
    if (proposals_.open_rows) {
      // One output is a YOLO's habit, and so are grids. The DETRs have several, and no grids.
      const bool is_like_yolo =
          input.other_inputs.empty() && (graph.outputs.size() == 1 || proposals_.fits_yolo);
      proposals_.open_rows->usual.resize =
          is_like_yolo ? ResizeMode::kLetterbox : ResizeMode::kStretch;
    }
  }

  Decision run() {
    if (!told_.options.normalizes() && !request_.sources.empty() && can_try() &&
        pictures().found_normalization().normalizes())
      told_ = {told_.options.or_else(pictures().found_normalization()), "the samples' values"};
    Decision decision{choose_head()};
    if (!decision.head && !input_.other_inputs.empty()) return give_up();
    if (!choose_preprocessing(decision)) return give_up(decision.head);
    if (decision.head && needs_suppression(*decision.head, *decision.picture))
      decision.head->thresholds.iou = Thresholds().iou;
    if (decision.head && !decision.head->caveat.empty())
      workers_.reporter.warn(decision.head->caveat);
    if (!decision.head && !proposals_.hint.empty())
      workers_.reporter.warn("the model gets no head. " + proposals_.hint);
    return decision;
  }

 private:
  [[nodiscard]] Preprocessing complete(const PictureOptions& usual) const {
    return complete_preprocessing(input_, told_.options, usual);
  }

  /// Frames of more than 8 bits are no pictures to mirror and to dim.
  [[nodiscard]] bool can_try() const { return !complete({}).takes_deep_pixels(); }

  TrialPictures& pictures() {
    if (pictures_) return *pictures_;
    const HeadProposal* likeliest = !proposals_.heads.empty() ? proposals_.heads.data()
                                    : proposals_.open_rows    ? &*proposals_.open_rows
                                                              : nullptr;
    PictureOptions fitting;
    if (likeliest != nullptr)
      fitting = {.resize = likeliest->usual.resize, .pad_value = likeliest->usual.pad_value};
    return pictures_.emplace(graph_, complete(fitting), told_.options, request_.sources, workers_);
  }

  Outcome try_out(const HeadProposal& proposal, const Preprocessing& steps) {
    Outcome outcome = try_head(proposal, steps, pictures());
    if (outcome.fit > 0 || proposal.head.rows() == nullptr) {
      workers_.reporter.detail(fmt::format("trial of {} with {}: score {:.3f}, fit {:.3f}",
                                           proposal.head.name, describe(steps), outcome.mean(),
                                           outcome.fit));
    }
    return outcome;
  }

  /// A graph that only picks its best cells may have left the suppression to its reader.
  bool needs_suppression(const HeadProposal& proposal, const Preprocessing& steps) {
    return proposal.proof == Proof::kGraph && proposal.head.cells() != nullptr &&
           proposal.thresholds.iou >= 1 && !request_.is_head_stated && !request_.sources.empty() &&
           can_try() && pictures().are_real() && try_out(proposal, steps).has_duplicates;
  }

  /// The normalisations of one size, in the colour orders that are still open.
  std::vector<Preprocessing> list_candidates(const PictureOptions& usual, bool are_large) {
    const ColorOrder own = complete(usual).color;
    // A user who gives the numbers has given them in the family's order.
    const bool is_fixed = told_.options.color || request_.given.normalizes() ||
                          own == ColorOrder::kGray || pictures().are_arrays();
    std::vector<Preprocessing> candidates;
    for (const ColorOrder color :
         is_fixed ? std::vector{own} : std::vector{ColorOrder::kRgb, ColorOrder::kBgr}) {
      std::vector<PictureOptions> list = list_normalizations(color);
      // Caffe's models subtract ImageNet's mean and no more.
      if (are_large) list = {{{0}, {1}}, {list.back().mean, {1}}};
      if (told_.options.normalizes()) list.resize(are_large ? 0 : 1);
      for (PictureOptions& options : list) {
        options.color = color;
        candidates.push_back(complete(options.or_else(usual)));
      }
    }
    return candidates;
  }

  /// The proposal that fits best when each gets the given normalisation or, without one, its usual.
  std::optional<HeadProposal> confirm_any(const PictureOptions& normalization) {
    std::optional<HeadProposal> best;
    double best_fit = 0;
    const auto consider = [&](const HeadProposal& proposal) {
      if (copies_picture_ ||
          (best && (best->head.task() != nullptr || best->proof == Proof::kSignature)))
        return;
      const Outcome outcome = try_out(proposal, complete(normalization.or_else(proposal.usual)));
      if (!normalization.normalizes()) objects_ = std::max(objects_, outcome.objects);
      copies_picture_ = outcome.copies_picture;
      if (!(outcome.fit > best_fit + kFitMargin)) return;
      best = proposal;
      best_fit = outcome.fit;
      if (outcome.has_duplicates) best->thresholds.iou = Thresholds().iou;
    };
    std::ranges::for_each(proposals_.heads, consider);
    if (best || !proposals_.open_rows) return best;
    if (!pictures().are_real() && pictures().are_costly()) {
      if (proposals_.hint.empty()) proposals_.hint = fmt::format(kUntested, "rows of boxes");
      return best;
    }
    HeadProposal rows = *proposals_.open_rows;
    best_fit = kLeastFitOfRows;
    const Preprocessing steps = complete(normalization.or_else(rows.usual));
    for (const RowHead& head : propose_rows(
             graph_, input_,
             pictures().run(steps, TrialPictures::Series::kPlain, names_of(graph_.outputs)))) {
      rows.head.recipe = head;
      if (proposals_.hint.empty()) proposals_.hint = fmt::format(kUntested, "rows of boxes");
      consider(rows);
    }
    // Fractions are a DETR's habit too.
    if (best && best->head.rows()->are_fractions && !proposals_.fits_yolo)
      best->usual.resize = ResizeMode::kStretch;
    return best;
  }

  std::optional<HeadProposal> confirm_under_any_normalization() {
    std::vector<PictureOptions> rounds = {{}};
    if (!told_.options.normalizes() && pictures().are_real()) {
      std::ranges::copy(list_normalizations(input_.color), std::back_inserter(rounds));
      rounds.push_back({{0}, {1}});
    }
    std::optional<HeadProposal> found;
    for (int i = 0; !found && i < std::ssize(rounds); ++i) {
      workers_.reporter.progress("test heads", i, static_cast<int>(rounds.size()));
      found = confirm_any(rounds[i]);
    }
    workers_.reporter.progress("test heads", 1, 1);
    return found;
  }

  std::optional<HeadProposal> choose_head() {
    std::vector<HeadProposal>& heads = proposals_.heads;
    if (heads.empty() && !proposals_.open_rows) return require_unstated();
    if (!heads.empty() && heads[0].proof == Proof::kGraph) return heads[0];
    const bool takes_word = request_.is_head_stated && !heads.empty();
    if (can_try() && !(takes_word && request_.sources.empty())) {
      if (std::optional<HeadProposal> confirmed = confirm_under_any_normalization())
        return confirmed;
    }
    const auto signature = std::ranges::find(heads, Proof::kSignature, &HeadProposal::proof);
    if (signature != heads.end()) return *signature;
    if (!takes_word) {
      if (!heads.empty() && heads[0].head.cells() != nullptr)
        proposals_.hint = fmt::format(kUntested, "those of " + heads[0].head.name);
      return require_unstated();
    }
    if (objects_ >= kContradictingObjects && !pictures().are_arrays() && !request_.force) {
      throw Error(
          fmt::format(
              "read as {}, the model's boxes do not follow their objects when the samples are "
              "mirrored and moved",
              heads[0].head.name),
          "Check the head's recipe, and --mean, --std and --color. --force takes it as it is.");
    }
    return heads[0];
  }

  [[nodiscard]] std::optional<HeadProposal> require_unstated() const {
    if (!request_.is_head_stated) return std::nullopt;
    throw Error("the head that --head states does not fit the model",
                proposals_.hint.empty()
                    ? "`npu inspect MODEL.onnx` shows its outputs, and docs/heads.md the heads."
                    : proposals_.hint);
  }

  /// Drops the candidates after the first that are behind it on a part of the pictures.
  void drop_losers(const HeadProposal& proposal, const Outcome& first,
                   std::vector<Preprocessing>& candidates) {
    pictures().set_quick(true);
    const auto loses = [&](const Preprocessing& steps) {
      const Outcome quick = try_out(proposal, steps);
      Outcome same = first;
      same.scores.resize(quick.scores.size());
      return quick.mean() < same.mean();
    };
    candidates.erase(std::remove_if(candidates.begin() + 1, candidates.end(), loses),
                     candidates.end());
    pictures().set_quick(false);
  }

  /// The best of the candidates, unless the usual one is as good. Empty where none gets a response.
  std::optional<Preprocessing> compare_candidates(const HeadProposal& proposal) {
    const Preprocessing usual = complete(proposal.usual);
    const bool has_usual = proposal.usual.normalizes() || told_.options.normalizes();
    const bool is_usual_large = usual.deviation[0] < 10 && !told_.options.normalizes();
    // A model that wants 0..255 finds nothing at a smaller scale, while one that wants less may see
    // things at 0..255. So the large candidates come only after the small ones have failed.
    for (const bool are_large : {false, true}) {
      std::vector<Preprocessing> candidates = list_candidates(proposal.usual, are_large);
      if (candidates.empty()) break;
      const bool holds_usual = has_usual && is_usual_large == are_large;
      if (holds_usual) {
        std::erase_if(candidates,
                      [&](const Preprocessing& each) { return describe(each) == describe(usual); });
        candidates.insert(candidates.begin(), usual);
      }
      workers_.reporter.progress("try preprocessing", 0, static_cast<int>(candidates.size()));
      std::vector<Outcome> outcomes;
      if (holds_usual) outcomes.push_back(try_out(proposal, usual));
      if (holds_usual && outcomes[0].is_telling) drop_losers(proposal, outcomes[0], candidates);
      while (outcomes.size() < candidates.size()) {
        workers_.reporter.progress("try preprocessing", static_cast<int>(outcomes.size()),
                                   static_cast<int>(candidates.size()));
        outcomes.push_back(try_out(proposal, candidates[outcomes.size()]));
      }
      workers_.reporter.progress("try preprocessing", 1, 1);
      if (std::ranges::none_of(outcomes, &Outcome::is_telling)) continue;
      const auto best = std::ranges::max_element(outcomes, {}, [](const Outcome& each) {
        return std::pair(each.is_telling, each.mean());
      });
      // A family of cells has one maker, whose habit is more than a guess.
      const double deviations = proposal.head.cells() != nullptr ? 2.5 : 1.5;
      return candidates[holds_usual && !beats(*best, outcomes[0], deviations)
                            ? 0
                            : best - outcomes.begin()];
    }
    return std::nullopt;
  }

  /// Returns whether anything tells.
  bool choose_preprocessing(Decision& decision) {
    const PictureOptions usual = decision.head ? decision.head->usual : PictureOptions();
    decision.picture = complete(usual);
    decision.source = "from " + told_.source;
    const bool is_told = told_.options.normalizes();
    const bool is_open =
        !is_told || !(told_.options.color || request_.given.normalizes() || input_.channels() == 1);
    if (!is_open || !decision.head) return is_told;
    const bool writes_own = decision.head->head.is(kText) || decision.head->head.is(kTextRegions);
    if (can_try() && (writes_own || (!request_.sources.empty() && pictures().are_real())) &&
        !(is_told && pictures().are_arrays())) {
      if (const std::optional<Preprocessing> found = compare_candidates(*decision.head)) {
        decision.picture = found;
        if (!is_told) decision.source = "from trials";
        return true;
      }
    }
    decision.is_only_usual = true;
    if (!is_told)
      decision.source = fmt::format("as is usual for {}, since the samples cannot tell",
                                    decision.head->head.name);
    return is_told || has_firm_habit(*decision.head);
  }

  /// A model that is given no pictures may do without them.
  Decision give_up(const std::optional<HeadProposal>& head = {}) {
    const bool has_pixels =
        !request_.sources.empty() && (!can_try() || pictures().were_normalized());
    const bool needs_pictures = has_pixels || request_.given.says_anything() ||
                                request_.is_head_stated || (head && request_.sources.empty());
    const std::string hint = head || proposals_.hint.empty() ? "" : " " + proposals_.hint;
    if (!input_.other_inputs.empty() && !head) {
      if (!has_pixels || !request_.may_stop) return {};
      throw Error(
          "the model has inputs besides its picture, and no head shows that they ask for its size",
          "Give .npz files of what it takes, keyed by the inputs' names." + hint);
    }
    const std::string advice = fmt::format(
        "Give --mean, --std and --color as its documentation says: --std 255 for 0 to 1, --mean "
        "127.5 --std 127.5 for -1 to 1, or --std 1 for 0 to 255.{}{}",
        head ? " Or give --calib a dozen varied pictures of what it is for." : "", hint);
    const char* cause = "neither the model nor trials tell how its pictures are normalised";
    if (needs_pictures && request_.may_stop) throw Error(cause, advice);
    const std::string text =
        fmt::format("{}, so it takes tensors and no pictures. {}", cause, advice);
    request_.sources.empty() ? workers_.reporter.warn(text) : workers_.reporter.detail(text);
    return {.is_only_usual = true};
  }

  static constexpr const char* kUntested =
      "Its outputs could be {}, but no boxes have shown that: give --calib pictures with its "
      "objects, or state --head.";

  const Graph& graph_;
  const Preprocessing& input_;
  HeadProposals proposals_;
  const TrialRequest& request_;
  const Workers& workers_;
  Told told_;
  std::optional<TrialPictures> pictures_;
  bool copies_picture_ = false;
  /// The most confident boxes that any proposal gave with its usual preprocessing.
  int objects_ = 0;
};

}  // namespace

Decision decide(const Graph& graph, const Preprocessing& input, HeadProposals proposals,
                const TrialRequest& request, const Workers& workers) {
  return Decider(graph, input, std::move(proposals), request, workers).run();
}

}  // namespace npu
