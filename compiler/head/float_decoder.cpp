#include "compiler/head/float_decoder.h"

#include <algorithm>

#include "compiler/head/exact_tensor.h"
#include "runtime/arithmetic/transfer.h"

namespace npu {
namespace {

/// A tensor with its channels last, for a value of 1 × channels × height × width.
void add_source(const std::string& name, const Shape& shape, Model& model) {
  View view = dense_view(static_cast<int>(model.tensors.size()), {1, shape[2], shape[3], shape[1]});
  model.tensors.push_back({name, view.shape()});
  std::rotate(view.axes.begin() + 1, view.axes.end() - 1, view.axes.end());
  model.tensors.back().value = view;
}

Model sketch(const Graph& graph, const Preprocessing& picture, const Head& head,
             const HeadLayout* layout) {
  Model model{.preprocessing = picture, .head = head};
  for (const Port& port : graph.outputs) model.outputs.push_back({port});
  if (head.cells() == nullptr) return model;
  for (const HeadLayout::Branch& branch : layout->branches)
    add_source(branch.value, {1, branch.shape[2], branch.shape[0], branch.shape[1]}, model);
  if (layout->prototypes) add_source(layout->prototypes->name, layout->prototypes->shape, model);
  return model;
}

}  // namespace

FloatDecoder::FloatDecoder(const Model& source) {
  Model model{
      .preprocessing = source.preprocessing, .tensors = source.tensors, .head = source.head};
  for (const Output& output : source.outputs)
    model.outputs.push_back({output.port, Output::Source::kHost});
  std::ranges::for_each(model.tensors, make_exact);
  model_ = std::make_shared<const Model>(std::move(model));
}

FloatDecoder::FloatDecoder(const Graph& graph, const Preprocessing& picture, const Head& head,
                           const HeadLayout* layout)
    : FloatDecoder(sketch(graph, picture, head, layout)) {}

std::vector<std::string> FloatDecoder::names() const {
  std::vector<std::string> list;
  for (const int tensor : result_tensors(*model_)) list.push_back(model_->tensors[tensor].name);
  if (model_->cell_head() != nullptr) return list;
  for (const Output& output : model_->outputs) list.push_back(output.port.name);
  return list;
}

Results FloatDecoder::load(const NamedArrays& values) const {
  std::vector<std::vector<std::uint8_t>> bytes;
  std::vector<std::uint8_t*> addresses(model_->tensors.size());
  const Memory memory{model_->tensors, addresses};
  for (const int index : result_tensors(*model_)) {
    const Tensor& tensor = model_->tensors[index];
    addresses[index] = bytes.emplace_back(tensor.size_in_bytes()).data();
    if (tensor.value && values.contains(tensor.name))
      upload(values.at(tensor.name).view(), {tensor.name, *tensor.value}, memory);
  }
  Results results;
  results.keep(model_, memory);
  if (const std::optional<Preprocessing>& steps = model_->preprocessing)
    results.fit = fit_picture(*steps, steps->width, steps->height);
  if (model_->cell_head() == nullptr) results.host_outputs = values;
  return results;
}

std::vector<Annotation> annotate_all(const Results& results, const Thresholds& thresholds,
                                     const ClassChoice& classes) {
  return Detector(results.model()).annotate_all(results, thresholds, classes);
}

}  // namespace npu
