#include "runtime/format/validate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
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
    check(model_.thresholds);
    if (model_.head) {
      set_subject("the head");
      std::visit([&](const auto& head) { this->check(head); }, *model_.head);
    }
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
                model_.inputs.size() == 1 && model_.inputs[0].type != ElementType::kString &&
                count_elements(model_.inputs[0].shape) ==
                    count_elements({steps.height, steps.width, channels}),
            "does not fit the input");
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

  void check(const Thresholds& thresholds) const {
    require(within(thresholds.score, 0.0F, 1.0F) && within(thresholds.iou, 0.0F, 1.0F) &&
                within(thresholds.max_detections, 1, kMaxRun),
            "has a threshold that is out of range");
  }

  void check(const GridHead& head, const GridHead::Level& level) const {
    const auto check_grid = [&](const View& view, int channels) {
      check_read(view);
      const Shape shape = level.classes.shape();
      require(shape.size() == 3 && view.shape() == Shape{shape[0], shape[1], channels} &&
                  view.axes[2].is_contiguous(),
              "has tensors of the wrong shape");
    };
    const bool has_bins = head.family == GridHead::Family::kYolov8;
    check_read(level.boxes);
    check_read(head.levels[0].classes);
    check_grid(level.classes, head.classes());
    check_grid(level.boxes, has_bins ? 4 * std::min(level.boxes.channels() / 4, kMaxBins) : 4);
    require(level.objectness.has_value() != has_bins, "has the wrong tensors for its family");
    if (level.objectness) check_grid(*level.objectness, 1);
    require(level.extras.has_value() == (head.prototypes || head.keypoint_length != 0),
            "has the wrong tensors for its masks or keypoints");
    if (level.extras) {
      check_read(*level.extras);
      check_grid(*level.extras, head.extras());
    }
    require(within(level.stride, 1, kMaxSide) && within(level.anchor_width, 0.0F, 1e6F) &&
                within(level.anchor_height, 0.0F, 1e6F),
            "has a stride or an anchor that is out of range");
  }

  void check(const GridHead& head) const {
    require(within(std::ssize(head.levels), 1, kMaxPieces), "has no levels, or too many");
    for (const GridHead::Level& level : head.levels) check(head, level);
    check(head.built_in);
    require(head.extras() == 0 ||
                (head.family == GridHead::Family::kYolov8 && head.form == GridHead::Form::kDecoded),
            "has masks or keypoints, which its family does not have");
    if (head.prototypes) {
      check_read(*head.prototypes);
      require(head.prototypes->axes.size() == 3 && head.prototypes->channels() == head.extras() &&
                  head.prototypes->axes[2].is_contiguous() && model_.preprocessing,
              "has prototypes of the wrong shape");
    }
    require(head.keypoint_length == 0 || (within(head.keypoint_length, 2, 3) && !head.prototypes &&
                                          head.extras() % head.keypoint_length == 0),
            "has keypoints of the wrong length");
    require(count_elements({head.cells(), std::int64_t{head.classes()} + head.extras() + 5}) <=
                kMaxElements,
            "has more than 2^28 scores");
  }

  void check_head_reads(int output) const {
    require(within<std::int64_t>(output, 0, std::ssize(model_.outputs) - 1) &&
                model_.outputs[output].port.type != ElementType::kString,
            "reads an output that is not there");
  }

  void check(const BoxList& head) const {
    for (const BoxList::Field* field : {&head.corners, &head.score, &head.label}) {
      check_head_reads(field->output);
      require(within(field->row_length, 1, kMaxRun) &&
                  within(field->column, 0, field->row_length - (field == &head.corners ? 4 : 1)),
              "reads columns that are not there");
    }
  }

  void check(const Classifier& /*head*/) const { check_head_reads(0); }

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
    const GridHead* head = model_.grid_head();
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
