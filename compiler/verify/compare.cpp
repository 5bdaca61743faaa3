#include "compiler/verify/compare.h"

#include <algorithm>

#include "compiler/calibrate/channels.h"
#include "compiler/calibrate/float_model.h"
#include "compiler/fuse/views.h"
#include "runtime/arithmetic/real.h"
#include "runtime/arithmetic/transfer.h"
#include "runtime/engine/stream.h"

namespace npu {
namespace {

/// The view of the graph's value in the tensor, or null where the tensor holds none.
const View* find_value(const Graph& graph, const Tensor& tensor) {
  const bool holds_it =
      tensor.value && graph.is_static_float(tensor.name) && tensor.bits < 32 &&
      count_elements(*graph.shape(tensor.name)) == count_elements(tensor.value->shape());
  return holds_it ? &*tensor.value : nullptr;
}

std::vector<TensorError> list_comparable(const Graph& graph, const Model& model) {
  std::vector<TensorError> errors;
  const auto add = [&](int tensor, const std::string& node) {
    if (find_value(graph, model.tensors[tensor]) != nullptr) errors.push_back({tensor, node});
  };
  auto layer = model.layers.begin();
  for (const Segment& segment : model.segments) {
    for (const Upload& upload : segment.uploads) add(upload.view.tensor, "");
    for (const auto end = layer + segment.layers; layer != end; ++layer) {
      add(layer->output, layer->nodes.empty() ? "" : layer->nodes[0]);
    }
  }
  return errors;
}

Noise measure_tensor(const Model& model, const View& view, const Memory& memory,
                     const Array& wanted) {
  const Tensor& tensor = model.tensors[view.tensor];
  const float floor = holds_scores(model, view.tensor) ? dequantize(0, tensor) : -HUGE_VALF;
  const std::span<const float> values = wanted.as<float>();
  Noise noise;
  memory.with_elements(view.tensor, [&](const auto* elements) {
    for_each_element(view, [&](std::int64_t index, std::int64_t position) {
      noise.add(std::max(values[index], floor), dequantize(elements[position], tensor));
    });
  });
  return noise;
}

}  // namespace

bool holds_scores(const Model& model, int tensor) {
  const auto* head = model.cell_head();
  return head != nullptr && head->scores != CellHead::Scores::kSoftmax &&
         std::ranges::any_of(head->levels, [&](const CellHead::Level& level) {
           return level.classes.tensor == tensor ||
                  (level.objectness && level.objectness->tensor == tensor);
         });
}

std::vector<TensorError> compare_tensors(const Graph& graph,
                                         const std::shared_ptr<const Model>& model,
                                         const std::string& device,
                                         const std::vector<Sample>& samples, const Workers& workers,
                                         const DumpValues& dump) {
  std::vector<TensorError> errors = list_comparable(graph, *model);
  std::vector<std::string> names;
  std::map<int, std::size_t> places;
  for (const TensorError& error : errors) {
    places[error.tensor] = names.size();
    names.push_back(model->tensors[error.tensor].name);
  }
  std::vector by_sample(samples.size(), errors);
  // Only the cpu device lets a tensor be replaced before the next layer reads it.
  const auto cpu = std::make_shared<const Engine>(model, EngineOptions{"cpu", 1});
  const auto chosen = find_device(device).name == "cpu"
                          ? cpu
                          : std::make_shared<const Engine>(model, EngineOptions{device, 1});
  run_float_model(
      graph, names, samples, "compare", workers, [&](int sample, const NamedArrays& wanted) {
        const NamedArrays inputs = samples[sample].load();
        NamedArrays got;
        Results results;
        for (const bool is_own : {false, true}) {
          Stream(is_own ? cpu : chosen).run(inputs, results, [&](int index, const Memory& memory) {
            workers.reporter.check_cancelled();
            const Tensor& tensor = model->tensors[index];
            const View* view = find_value(graph, tensor);
            if (view == nullptr) return;
            TensorError& error = by_sample[sample][places.at(index)];
            Array value = wanted.at(tensor.name);
            apply_gains(tensor, value);
            (is_own ? error.own : error.accumulated) = measure_tensor(*model, *view, memory, value);
            if (is_own) {
              upload(value.view(), {tensor.name, *view}, memory);
            } else if (dump) {
              download({tensor.name, value.type, value.shape}, whole(*view), memory,
                       got[tensor.name]);
              remove_gains(tensor, got[tensor.name]);
            }
          });
        }
        if (dump) dump(sample, wanted, got);
      });
  for (const std::vector<TensorError>& each : by_sample) {
    for (std::size_t i = 0; i < errors.size(); ++i) {
      errors[i].own += each[i].own;
      errors[i].accumulated += each[i].accumulated;
    }
  }
  return errors;
}

}  // namespace npu
