#include "runtime/format/validate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "runtime/format/checker.h"
#include "runtime/format/wire.h"

namespace npu {
namespace {

class Validator : Checker {
 public:
  explicit Validator(const Model& model) : Checker(model), model_(model) {}

  void check_all() {
    for (int i = 0; i < std::ssize(model_.tensors); ++i) check_tensor(i);
    for (const Port& input : model_.inputs) check_input(input);
    if (model_.preprocessing) check(*model_.preprocessing);
    for (const Segment& segment : model_.segments) check(segment);
    set_subject("the model");
    require(layers_run_ == std::ssize(model_.layers), "has a layer that is in no segment");
    require(all_written(), "has a tensor that nothing writes");
    require(!model_.outputs.empty(), "has no output");
    check_macs(model_.device_macs);
    check_thresholds(model_.thresholds);
    if (model_.head) check_head(*this, model_);
    if (model_.output_graph) check(*model_.output_graph);
    for (const Output& output : model_.outputs) check(output);
  }

 private:
  void check_macs(std::int64_t macs) {
    require(macs >= 0 && macs <= (std::int64_t{1} << 60) - macs_, "has a wrong count of its MACs");
    macs_ += macs;
  }

  void check_tensor(int index) {
    const Tensor& checked = tensor(index);
    set_subject(fmt::format("the tensor \"{}\"", checked.name));
    check_shape(checked.shape);
    require(checked.bits == 8 || checked.bits == 16 || checked.bits == 32,
            "is not of 8, 16 or 32 bits");
    require(within(checked.scale, 1e-30F, 1e30F), "has a scale outside 1e-30..1e30");
    require(within(checked.zero_point, 0, checked.largest()), "has a zero point outside its range");
    require((checked.gains.empty() || std::ssize(checked.gains) == checked.shape.back()) &&
                std::ranges::all_of(checked.gains, [](float gain) { return std::isnormal(gain); }),
            "has gains that do not fit it");
    require(within(checked.reuse_threshold, 0.0F, checked.bits == 32 ? 0.0F : 65535.0F),
            "has a threshold for reuse that is out of range");
    if (checked.value) {
      require(checked.value->tensor == index, "has a view of another tensor");
      check_bounds(*checked.value);
    }
    if (checked.constant.empty()) return;
    require(checked.bits < 32 && std::ssize(checked.constant) == checked.size_in_bytes(),
            "has the wrong number of bytes");
    mark_written(index);
  }

  void check_input(const Port& input) {
    set_subject(fmt::format("the input \"{}\"", input.name));
    require(std::ranges::all_of(input.shape, [](std::int64_t size) { return size >= 0; }) &&
                count_elements(input.shape) <= kMaxElements,
            "has an unknown size, or more than 2^28 elements");
    require(host_values_.insert(input.name).second, "is there twice");
  }

  void check(const Preprocessing& steps) {
    set_subject("the preprocessing");
    const int channels = steps.channels();
    require(within(steps.height, 1, kMaxSide) && within(steps.width, 1, kMaxSide) &&
                2 * model_.inputs.size() == steps.other_inputs.size() + 2 &&
                model_.inputs[0].type != ElementType::kString &&
                count_elements(model_.inputs[0].shape) ==
                    count_elements({steps.height, steps.width, channels}),
            "does not fit the input");
    for (const Port& input : model_.inputs | std::views::drop(1)) {
      require(count_elements(input.shape) == 2 && input.type != ElementType::kString,
              "does not fit the input");
    }
    require(within(steps.pad_value, 0, 255) && steps.raw_type != ElementType::kString,
            "has a padding value or a raw type that is out of range");
    require(std::ssize(steps.mean) == channels && std::ssize(steps.deviation) == channels,
            "lacks a mean and a deviation for each channel");
    for (int channel = 0; channel < channels; ++channel) {
      require(std::isfinite(steps.mean[channel]) && std::isnormal(steps.deviation[channel]),
              "has a mean or a deviation that is out of range");
    }
  }

  void check_host_value(const std::string& name) const {
    require(host_values_.contains(name), "reads a value that nothing has given");
  }

  /// An upload must fill its tensor, so its view has to be a transposition of it.
  void check(const Upload& upload) {
    check_host_value(upload.name);
    check_bounds(upload.view);
    std::vector<Axis> axes = upload.view.axes;
    std::ranges::sort(axes, {}, &Axis::stride);
    std::int64_t covered = 1;
    for (const Axis& axis : axes) {
      require(axis.table.empty() && (axis.size == 1 || axis.stride == covered),
              "fills only part of a tensor");
      covered *= axis.size;
    }
    require(covered == count_elements(tensor(upload.view.tensor).shape) && upload.index_limit >= 0,
            "fills only part of a tensor");
    mark_written(upload.view.tensor);
  }

  void check(const Port& port, const Concatenation& concatenation) const {
    check_shape(concatenation.shape);
    require(port.type != ElementType::kString &&
                (port.shape.empty() ? Shape{1} : port.shape) == concatenation.shape,
            "has the wrong shape");
    std::vector<Shape> starts;
    std::vector<View> views;
    for (const Concatenation::Piece& piece : concatenation.pieces) {
      check_read(piece.view);
      starts.push_back(piece.start);
      views.push_back(piece.view);
    }
    check_tiling(concatenation.shape, starts, views);
  }

  void check(const Segment& segment) {
    set_subject("a segment");
    if (segment.host) {
      if (const auto reference = find_outside_reference(segment.host->onnx))
        throw InvalidModel(fmt::format("a host graph {}", *reference));
      for (const std::string& name : segment.host->inputs) check_host_value(name);
      host_values_.insert(segment.host->outputs.begin(), segment.host->outputs.end());
      check_macs(segment.host->macs);
    }
    for (const Upload& upload : segment.uploads) check(upload);
    require(within<std::int64_t>(segment.layers, 0, std::ssize(model_.layers) - layers_run_),
            "has layers that are not there");
    for (int i = 0; i < segment.layers; ++i) check_layer(*this, model_.layers[layers_run_++]);
    for (const Download& download : segment.downloads) {
      set_subject(fmt::format("the value \"{}\"", download.port.name));
      check(download.port, download.concatenation);
      host_values_.insert(download.port.name);
    }
  }

  void check(const OutputGraph& graph) {
    set_subject("the graph of the outputs");
    if (const auto reference = find_outside_reference(graph.host.onnx))
      throw InvalidModel(fmt::format("a host graph {}", *reference));
    for (const Download& input : graph.inputs) check(input.port, input.concatenation);
  }

  void check(const Output& output) {
    set_subject(fmt::format("the output \"{}\"", output.port.name));
    if (output.source == Output::Source::kDevice) {
      check(output.port, output.concatenation);
      return;
    }
    require(output.concatenation.pieces.empty(), "has two sources");
    if (output.source == Output::Source::kHost) {
      check_host_value(output.port.name);
      return;
    }
    if (model_.output_graph) {
      require(std::ranges::count(model_.output_graph->host.outputs, output.port.name) > 0,
              "is not one of those that its graph gives");
      return;
    }
    const CellHead* head = model_.cell_head();
    require(head != nullptr && head->output_shape() == output.port.shape &&
                output.port.type != ElementType::kString,
            "does not fit the head");
  }

  const Model& model_;
  std::set<std::string> host_values_;
  std::int64_t layers_run_ = 0;
  std::int64_t macs_ = 0;
};

}  // namespace

void validate(const Model& model) {
  Validator(model).check_all();
}

}  // namespace npu
