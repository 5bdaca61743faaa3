#include "compiler/verify/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "compiler/calibrate/calibrate.h"
#include "compiler/calibrate/float_model.h"
#include "compiler/verify/average_precision.h"
#include "compiler/verify/compare.h"
#include "compiler/verify/device_model.h"
#include "compiler/verify/noise.h"
#include "runtime/arithmetic/transfer.h"
#include "runtime/heads/detector.h"

namespace npu {
namespace {

constexpr float kTrueScore = 0.25F;
constexpr std::size_t kFewestBoxes = 200;
constexpr Thresholds kFaint = {0.005F, 0.7F, 300};
constexpr Thresholds kEverything = {0.001F, 0.7F, 300};
/// At most this many elements of a value, evenly spread, are kept and compared.
constexpr std::int64_t kMostCompared = 1 << 15;

const GridHead* grid_head_of(const Model& model) {
  return model.grid_head();
}

Array thinned(const Array& array) {
  if (array.size() <= kMostCompared) return array;
  Array few(array.type, {kMostCompared});
  // A large prime step visits every row, column and channel alike.
  for (std::int64_t i = 0; i < kMostCompared; ++i)
    few.set(i, array.get(i * 1000003 % array.size()));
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

void keep_true_boxes(std::vector<std::vector<Detection>>& pictures, std::size_t fewest) {
  std::vector<float> scores = {0};
  for (const std::vector<Detection>& boxes : pictures) {
    for (const Detection& box : boxes) scores.push_back(box.score);
  }
  std::ranges::sort(scores, std::greater{});
  const float best_dropped = std::min(scores[std::min(fewest, scores.size() - 1)], kTrueScore);
  for (std::vector<Detection>& boxes : pictures)
    std::erase_if(boxes, [&](const Detection& box) { return box.score <= best_dropped; });
}

/// Decodes the float model's values with the model's own head.
class FloatHead {
 public:
  explicit FloatHead(const Model& source) {
    const auto model = std::make_shared<Model>();
    model->tensors = source.tensors;
    model->head = source.head;
    for (const Output& output : source.outputs)
      model->outputs.push_back({output.port, Output::Source::kHost});
    std::ranges::for_each(model->tensors, make_exact);
    model_ = model;
    if (source.preprocessing) {
      fit_ = fit_picture(*source.preprocessing, source.preprocessing->width,
                         source.preprocessing->height);
    }
  }

  /// The names of the values that the head reads.
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> list;
    for (const int tensor : result_tensors(*model_)) list.push_back(model_->tensors[tensor].name);
    if (grid_head_of(*model_) != nullptr) return list;
    for (const Output& output : model_->outputs) list.push_back(output.port.name);
    return list;
  }

  [[nodiscard]] std::vector<Detection> detect(const NamedArrays& values) const {
    std::vector<std::vector<std::uint8_t>> bytes;
    std::vector<std::uint8_t*> addresses(model_->tensors.size());
    const Memory memory{model_->tensors, addresses};
    for (const int index : result_tensors(*model_)) {
      const Tensor& tensor = model_->tensors[index];
      addresses[index] = bytes.emplace_back(tensor.size_in_bytes()).data();
      if (tensor.value) upload(values.at(tensor.name).view(), {tensor.name, *tensor.value}, memory);
    }
    Results results;
    results.keep(model_, memory);
    results.fit = fit_;
    if (grid_head_of(*model_) == nullptr) results.host_outputs = values;
    return Detector(model_).detect(results, kFaint, {.is_multi_label = true});
  }

 private:
  std::shared_ptr<const Model> model_;
  Fit fit_;
};

}  // namespace

std::vector<std::string> judged_values(const Graph& graph, const Network& network) {
  const Model& model = network.model;
  std::vector<std::string> names;
  if (grid_head_of(model) != nullptr) return FloatHead(model).names();
  for (const Output& output : model.outputs) {
    if (graph.is_static_float(output.port.name)) names.push_back(output.port.name);
  }
  // A list of boxes changes wholly when two of them change places.
  const bool lists_boxes = model.head && std::holds_alternative<BoxList>(*model.head);
  if (names.size() == model.outputs.size() && !lists_boxes) return names;
  std::erase_if(names, [&](const std::string& name) {
    return std::ranges::any_of(model.outputs, [&](const Output& output) {
      return output.port.name == name && output.source == Output::Source::kHost;
    });
  });
  for (const Segment& segment : model.segments) {
    for (const Download& download : segment.downloads) names.push_back(download.port.name);
  }
  return names;
}

std::shared_ptr<const Model> with_outputs(Model model, const std::vector<std::string>& names) {
  if (grid_head_of(model) != nullptr) model.outputs.clear();
  for (const std::string& name : names) {
    const auto is_named = [&](const Output& output) { return output.port.name == name; };
    if (std::ranges::any_of(model.outputs, is_named)) continue;
    Output output{{name}, Output::Source::kHost};
    for (const int index : result_tensors(model)) {
      const Tensor& tensor = model.tensors[index];
      if (grid_head_of(model) == nullptr || tensor.name != name || !tensor.value) continue;
      const Shape shape = tensor.value->shape();
      output = {{name, ElementType::kFloat32, shape},
                Output::Source::kDevice,
                {shape, {{Shape(shape.size()), *tensor.value}}}};
    }
    model.outputs.push_back(output);
  }
  return std::make_shared<const Model>(std::move(model));
}

Judge::Judge(const Graph& graph, const Network& network, std::vector<Sample> samples,
             const Workers& workers, bool are_widened)
    : samples_(std::move(samples)),
      are_widened_(are_widened),
      names_(judged_values(graph, network)),
      values_(samples_.size()),
      boxes_(samples_.size()) {
  const Model& model = network.model;
  const FloatHead head(model);
  std::vector<std::string> wanted = names_;
  if (model.head) std::ranges::copy(head.names(), std::back_inserter(wanted));
  run_float_model(graph, wanted, samples_, "run the float model", workers,
                  [&](int sample, const NamedArrays& values) {
                    if (model.head) boxes_[sample] = head.detect(values);
                    for (const std::string& name : names_) {
                      clip_scores(model, name, values_[sample][name] = thinned(values.at(name)));
                    }
                  });
  const bool classifies = model.head && std::holds_alternative<Classifier>(*model.head);
  keep_true_boxes(boxes_, !are_widened ? 0 : classifies ? samples_.size() / 2 : kFewestBoxes);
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
  std::vector<JudgedPicture> pictures(chosen.size());
  std::vector<std::map<std::string, Noise>> noises(chosen.size());
  run_device_model(probe, chosen, "check", workers, [&](int i, const Results& results) {
    const int sample = indices[i];
    if (model.head)
      pictures[i].found = Detector(probe).detect(results, kEverything, {.is_multi_label = true});
    for (const Detection& box : boxes_[sample])
      pictures[i].truth.push_back({box.class_id, box.box});
    Array array;
    for (const Output& output : probe->outputs) {
      const auto wanted = values_[sample].find(output.port.name);
      if (wanted == values_[sample].end()) continue;
      results.read_output(output, array);
      noises[i][output.port.name].add(wanted->second, thinned(array));
    }
  });

  Accuracy accuracy{.samples = static_cast<int>(chosen.size()), .sqnr = Noise::kExact};
  for (const int sample : indices) accuracy.boxes += static_cast<int>(boxes_[sample].size());
  if (const auto precision = average_precision(pictures))
    accuracy.agreement = are_widened_ ? precision->over_boxes : precision->over_thresholds;
  for (const std::string& name : names_) {
    Noise noise;
    for (auto& each : noises) noise += each[name];
    accuracy.sqnr = std::min(accuracy.sqnr, noise.decibels());
  }
  return accuracy;
}

}  // namespace npu
