#include "runtime/format/model.h"

#include <algorithm>
#include <set>

namespace npu {

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  return names;
}

Interval layers_of(const Model& model, int segment) {
  std::int64_t first = 0;
  for (int i = 0; i < segment; ++i) first += model.segments[i].layers;
  return {first, first + model.segments[segment].layers};
}

std::int64_t count_macs(const Model& model) {
  std::int64_t macs = model.device_macs;
  for (const Segment& segment : model.segments) macs += segment.host ? segment.host->macs : 0;
  return macs;
}

bool is_wide(const Model& model, const Layer& layer) {
  if (const auto* convolution = std::get_if<Convolution>(&layer.operation)) {
    return !std::holds_alternative<NarrowKernel>(convolution->kernel);
  }
  return model.tensors[layer.output].bits == 16 ||
         std::ranges::any_of(layer.inputs, [&](const View& input) {
           return model.tensors[input.tensor].bits == 16 &&
                  model.tensors[input.tensor].constant.empty();
         });
}

double wide_share(const Model& model) {
  double wide = 0;
  double all = 0;
  for (const Layer& layer : model.layers) {
    const auto macs = static_cast<double>(count_macs(model, layer));
    all += macs;
    if (is_wide(model, layer)) wide += macs;
  }
  return all > 0 ? wide / all : 0;
}

bool is_read_on_host(const Model& model, const std::string& name) {
  const auto takes_it = [&](const Segment& segment) {
    return segment.host && std::ranges::count(segment.host->inputs, name) > 0;
  };
  const auto is_it = [&](const Output& output) { return output.port.name == name; };
  return std::ranges::any_of(model.segments, takes_it) || std::ranges::any_of(model.outputs, is_it);
}

std::vector<int> result_tensors(const Model& model) {
  std::set<int> tensors;
  for (const Output& output : model.outputs) {
    for (const Concatenation::Piece& piece : output.concatenation.pieces)
      tensors.insert(piece.view.tensor);
  }
  if (const CellHead* head = model.cell_head()) {
    for (const int tensor : head->tensors()) tensors.insert(tensor);
  }
  if (model.output_graph) {
    for (const Download& input : model.output_graph->inputs) {
      for (const Concatenation::Piece& piece : input.concatenation.pieces)
        tensors.insert(piece.view.tensor);
    }
  }
  return {tensors.begin(), tensors.end()};
}

std::vector<int> leaving_tensors(const Model& model) {
  std::vector<int> tensors = result_tensors(model);
  for (const Segment& segment : model.segments) {
    for (const Download& download : segment.downloads) {
      for (const Concatenation::Piece& piece : download.concatenation.pieces)
        tensors.push_back(piece.view.tensor);
    }
  }
  return tensors;
}

}  // namespace npu
