#include "compiler/verify/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "compiler/calibrate/calibrate.h"
#include "compiler/calibrate/float_model.h"
#include "compiler/verify/compare.h"
#include "compiler/verify/device_model.h"
#include "compiler/verify/noise.h"
#include "inspect/verdict.h"

namespace npu {
namespace {

constexpr std::size_t kFewestBoxes = 200;
/// At most this many elements of a value, evenly spread, are kept and compared.
constexpr std::int64_t kMostCompared = 1 << 15;

Array thinned(const Array& array) {
  if (array.size() <= kMostCompared) return array;
  Array few(array.type, {kMostCompared});
  const std::int64_t size = traits(array.type).size;
  // A large prime step visits every row, column and channel alike.
  for (std::int64_t i = 0, count = array.size(); i < kMostCompared; ++i)
    std::copy_n(&array.bytes[i * 1000003 % count * size], size, &few.bytes[i * size]);
  return few;
}

/// Logits below the tensor's range are clipped on purpose.
void clip_scores(const Model& model, const std::string& name, Array& array) {
  const auto holds_it = [&](int tensor) {
    return model.tensors[tensor].name == name && holds_scores(model, tensor);
  };
  if (std::ranges::none_of(result_tensors(model), holds_it)) return;
  for (std::int64_t i = 0; i < array.size(); ++i)
    array.set(i, std::max(array.get(i), -kLogitLimit));
}

std::vector<Reference> make_references(const Graph& graph, const Network& network,
                                       const std::vector<Sample>& samples, const Workers& workers) {
  const ReferenceMaker maker(graph, network);
  const std::set<std::string> names = maker.wanted_values();
  std::vector<Reference> references(samples.size());
  run_float_model(
      graph, {names.begin(), names.end()}, samples, "run the float model", workers,
      [&](int sample, const NamedArrays& values) { references[sample] = maker.make(values); });
  return references;
}

}  // namespace

void keep_true_boxes(std::vector<Reference>& references, std::size_t fewest) {
  std::vector<float> scores = {0};
  for (const Reference& each : references) {
    for (const Detection& box : each.truth.boxes) scores.push_back(box.score);
  }
  std::ranges::sort(scores, std::greater{});
  const float best_dropped = std::min(scores[std::min(fewest, scores.size() - 1)], kTrueScore);
  for (Reference& each : references)
    std::erase_if(each.truth.boxes,
                  [&](const Detection& box) { return box.score <= best_dropped; });
}

std::vector<std::string> judged_values(const Graph& graph, const Network& network) {
  const Model& model = network.model;
  std::vector<std::string> names;
  if (model.cell_head() != nullptr) return FloatDecoder(model).names();
  for (const Output& output : model.outputs) {
    if (graph.is_static_float(output.port.name)) names.push_back(output.port.name);
  }
  // A list of boxes changes wholly when two of them change places.
  const bool lists_boxes = model.head && model.head->rows() != nullptr;
  if (names.size() == model.outputs.size() && !lists_boxes) return names;
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::any_of(model.outputs, [&](const Output& output) {
      return output.port.name == name && output.source == Output::Source::kHost;
    });
  });
  for (const Segment& segment : model.segments) {
    for (const Download& download : segment.downloads) names.push_back(download.port.name);
  }
  // So does all that a DETR computes for the queries that it has picked.
  const auto follows_picking = [&](const std::string& name) {
    return std::ranges::any_of(graph.ancestors({name}),
                               [](const Node* node) { return node->is("TopK"); });
  };
  if (lists_boxes && !std::ranges::all_of(names, follows_picking))
    std::erase_if(names, follows_picking);
  return names;
}

std::shared_ptr<const Model> with_outputs(Model model, const std::vector<std::string>& names) {
  if (model.cell_head() != nullptr) model.outputs.clear();
  for (const std::string& name : names) {
    const auto is_named = [&](const Output& output) { return output.port.name == name; };
    if (std::ranges::any_of(model.outputs, is_named)) continue;
    Output output{{name}, Output::Source::kHost};
    for (const int index : result_tensors(model)) {
      const Tensor& tensor = model.tensors[index];
      if (model.cell_head() == nullptr || tensor.name != name || !tensor.value) continue;
      const Shape shape = tensor.value->shape();
      output = {{name, ElementType::kFloat32, shape},
                Output::Source::kDevice,
                {shape, {{Shape(shape.size()), *tensor.value}}}};
    }
    model.outputs.push_back(output);
  }
  return std::make_shared<const Model>(std::move(model));
}

std::set<std::string> ReferenceMaker::wanted_values() const {
  std::set<std::string> names(names_.begin(), names_.end());
  if (model_.head) std::ranges::copy(head_.names(), std::inserter(names, names.end()));
  return names;
}

Reference ReferenceMaker::make(const NamedArrays& values) const {
  Reference reference;
  if (model_.gives_detections()) reference.truth = Truth::of(head_.load(values), model_.thresholds);
  for (const std::string& name : names_)
    clip_scores(model_, name, reference.values[name] = thinned(values.at(name)));
  return reference;
}

Judge::Judge(const Graph& graph, const Network& network, const std::vector<Sample>& samples,
             const Workers& workers, bool are_widened)
    : Judge(graph, network, samples, make_references(graph, network, samples, workers),
            are_widened) {}

Judge::Judge(const Graph& graph, const Network& network, std::vector<Sample> samples,
             std::vector<Reference> references, bool are_widened)
    : samples_(std::move(samples)),
      are_widened_(are_widened),
      names_(judged_values(graph, network)),
      references_(std::move(references)) {
  const Model& model = network.model;
  if (!metric_of(model).ranks_detections) return;
  const bool classifies = model.has_task(TaskHead::Task::kClasses);
  // Faint regions of text are specks, whose outlines change at any noise.
  const bool takes_faint = are_widened && !model.has_task(TaskHead::Task::kTextRegions);
  keep_true_boxes(references_, !takes_faint ? 0 : classifies ? samples_.size() / 2 : kFewestBoxes);
}

Accuracy Judge::measure(const Model& model, const Workers& workers) const {
  std::vector<int> all(samples_.size());
  std::iota(all.begin(), all.end(), 0);
  return measure(model, all, workers);
}

Accuracy Judge::measure(const Model& model, const std::vector<int>& indices,
                        const Workers& workers) const {
  std::vector<Sample> chosen;
  chosen.reserve(indices.size());
  for (const int index : indices) chosen.push_back(samples_[index]);
  const std::shared_ptr<const Model> probe = with_outputs(model, names_);
  std::vector<Agreement> agreements(chosen.size());
  std::vector<std::map<std::string, Noise>> noises(chosen.size());
  run_device_model(probe, chosen, "check", workers, [&](int i, const Results& results) {
    const auto& [values, truth] = references_[indices[i]];
    if (model.gives_detections()) agreements[i] = Agreement(truth, results);
    Array array;
    for (const Output& output : probe->outputs) {
      const auto wanted = values.find(output.port.name);
      if (wanted == values.end()) continue;
      results.read_output(output, array);
      noises[i][output.port.name].add(wanted->second, thinned(array));
    }
  });

  Accuracy accuracy{.samples = static_cast<int>(chosen.size()), .sqnr = Noise::kExact};
  for (const int sample : indices) accuracy.boxes += static_cast<int>(float_boxes(sample).size());
  Agreement agreement;
  for (const Agreement& each : agreements) agreement += each;
  if (accuracy.boxes > 0) accuracy.agreement = agreement.percent(are_widened_);
  for (const std::string& name : names_) {
    Noise noise;
    for (auto& each : noises) noise += each[name];
    accuracy.sqnr = std::min(accuracy.sqnr, noise.decibels());
  }
  return accuracy;
}

}  // namespace npu
