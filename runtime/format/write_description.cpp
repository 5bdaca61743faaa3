#include <utility>

#include "runtime/format/description.h"
#include "runtime/format/model.pb.h"
#include "runtime/support/aligned_bytes.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

template <typename Values, typename Repeated>
void copy(const Values& values, Repeated* out) {
  out->Add(values.begin(), values.end());
}

void copy_text(const std::vector<std::string>& texts,
               google::protobuf::RepeatedPtrField<std::string>* out) {
  for (const std::string& text : texts) *out->Add() = valid_utf8(text);
}

class Writer {
 public:
  Sections write(const Model& model) && {
    proto::Model out;
    out.set_compiler_version(model.compiler_version);
    write_each(model.inputs, out.mutable_inputs());
    if (model.preprocessing) write(*model.preprocessing, out.mutable_preprocessing());
    write_each(model.tensors, out.mutable_tensors());
    write_each(model.layers, out.mutable_layers());
    write_each(model.segments, out.mutable_segments());
    write_each(model.outputs, out.mutable_outputs());
    write(model.thresholds, out.mutable_thresholds());
    copy_text(model.labels, out.mutable_labels());
    out.set_device_macs(model.device_macs);
    if (model.schedule) write(*model.schedule, out.mutable_schedule());
    if (model.check) write(*model.check, out.mutable_check());
    if (model.head) write_variant(*model.head, &out);
    return {out.SerializeAsString(), std::move(data_)};
  }

 private:
  template <typename Values, typename Repeated>
  void write_each(const Values& values, Repeated* out) {
    for (const auto& value : values) write(value, out->Add());
  }

  template <typename Variant, typename Message>
  void write_variant(const Variant& variant, Message* out) {
    std::visit([&](const auto& value) { this->write(value, out); }, variant);
  }

  template <typename Values>
  void write_blob(const Values& values, proto::Blob* out) {
    data_.resize(round_up<std::size_t>(data_.size(), kCacheLine));
    out->set_offset(data_.size());
    out->set_size(values.size() * sizeof(values[0]));
    data_.append(reinterpret_cast<const char*>(values.data()), out->size());
  }

  void write(const Tensor& tensor, proto::Tensor* out) {
    out->set_name(valid_utf8(tensor.name));
    copy(tensor.shape, out->mutable_shape());
    out->set_bits(tensor.bits);
    out->set_scale(tensor.scale);
    out->set_zero_point(tensor.zero_point);
    if (!tensor.constant.empty()) write_blob(tensor.constant, out->mutable_constant());
    if (tensor.value) write(*tensor.value, out->mutable_value());
    if (!tensor.gains.empty()) write_blob(tensor.gains, out->mutable_gains());
  }

  void write(const Axis& axis, proto::Axis* out) {
    out->set_size(axis.size);
    out->set_stride(axis.stride);
    if (!axis.table.empty()) write_blob(axis.table, out->mutable_table());
  }

  void write(const View& view, proto::View* out) {
    out->set_tensor(view.tensor);
    out->set_offset(view.offset);
    write_each(view.axes, out->mutable_axes());
  }

  void write(const Concatenation& concatenation, proto::Concatenation* out) {
    copy(concatenation.shape, out->mutable_shape());
    for (const Concatenation::Piece& piece : concatenation.pieces) {
      proto::Concatenation::Piece* stored = out->add_pieces();
      copy(piece.start, stored->mutable_start());
      write(piece.view, stored->mutable_view());
    }
  }

  static void write(const Factor& factor, proto::Factor* out) {
    out->set_mantissa(factor.mantissa);
    out->set_shift(factor.shift);
  }

  static void write(const Window& window, proto::Window* out) {
    out->set_size(window.size);
    out->set_stride(window.stride);
    out->set_dilation(window.dilation);
    out->set_pad_before(window.pad_before);
    out->set_pad_after(window.pad_after);
  }

  template <typename Weight>
  void write(const CurveKernel<Weight>& kernel, proto::Convolution* convolution) {
    proto::CurveKernel* out =
        sizeof(Weight) == 1 ? convolution->mutable_narrow() : convolution->mutable_medium();
    write_blob(kernel.weights, out->mutable_weights());
    write_blob(kernel.bias, out->mutable_bias());
    write_blob(kernel.shift, out->mutable_shift());
    write_blob(kernel.multiplier, out->mutable_multiplier());
    proto::Curve* curve = out->mutable_curve();
    curve->set_origin(kernel.curve.origin);
    curve->set_ramp(kernel.curve.ramp);
    curve->set_ramp_start(kernel.curve.ramp_start);
    curve->set_zoom(kernel.curve.zoom);
    write_blob(kernel.curve.constant, curve->mutable_constant());
    write_blob(kernel.curve.linear, curve->mutable_linear());
    write_blob(kernel.curve.quadratic, curve->mutable_quadratic());
    out->set_residual_multiplier(kernel.residual_multiplier);
    if (!kernel.gains.empty()) write_blob(kernel.gains, out->mutable_gains());
  }

  void write(const WideKernel& kernel, proto::Convolution* convolution) {
    proto::WideKernel* out = convolution->mutable_wide();
    write_blob(kernel.weights, out->mutable_weights());
    write_blob(kernel.bias, out->mutable_bias());
    write_blob(kernel.factors, out->mutable_factors());
    out->set_origin(kernel.origin);
    write_blob(kernel.knots, out->mutable_knots());
    write(kernel.residual_factor, out->mutable_residual_factor());
    if (!kernel.gains.empty()) write_blob(kernel.gains, out->mutable_gains());
  }

  void write(const Convolution& convolution, proto::Layer* layer) {
    proto::Convolution* out = layer->mutable_convolution();
    write(convolution.rows, out->mutable_rows());
    write(convolution.columns, out->mutable_columns());
    out->set_groups(convolution.groups);
    if (convolution.residual) write(*convolution.residual, out->mutable_residual());
    write_variant(convolution.kernel, out);
  }

  static void write(const MaxPool& pool, proto::Layer* layer) {
    write(pool.rows, layer->mutable_max_pool()->mutable_rows());
    write(pool.columns, layer->mutable_max_pool()->mutable_columns());
  }

  void write(const Taps& taps, proto::Taps* out) {
    out->set_count(taps.count);
    write_blob(taps.indices, out->mutable_indices());
    write_blob(taps.weights, out->mutable_weights());
  }

  void write(const Resample& resample, proto::Layer* layer) {
    proto::Resample* out = layer->mutable_resample();
    write(resample.rows, out->mutable_rows());
    write(resample.columns, out->mutable_columns());
    write(resample.factor, out->mutable_factor());
  }

  static void write(const Reduce& reduce, proto::Layer* layer) {
    layer->mutable_reduce()->set_kind(static_cast<unsigned>(reduce.kind));
    write(reduce.factor, layer->mutable_reduce()->mutable_factor());
  }

  static void write(const Arithmetic& arithmetic, proto::Layer* layer) {
    proto::Arithmetic* out = layer->mutable_arithmetic();
    out->set_kind(static_cast<unsigned>(arithmetic.kind));
    write(arithmetic.factor, out->mutable_factor());
    out->set_second_mantissa(arithmetic.second_mantissa);
  }

  void write(const Table& table, proto::Layer* layer) {
    write_blob(table.entries, layer->mutable_table()->mutable_entries());
  }

  static void write(const MatMul& product, proto::Layer* layer) {
    write(product.factor, layer->mutable_mat_mul()->mutable_factor());
  }

  void write(const Softmax& softmax, proto::Layer* layer) {
    proto::Softmax* out = layer->mutable_softmax();
    write_blob(softmax.coarse, out->mutable_coarse());
    write_blob(softmax.fine, out->mutable_fine());
    write(softmax.factor, out->mutable_factor());
  }

  void write(const Normalization& normalization, proto::Layer* layer) {
    proto::Normalization* out = layer->mutable_normalization();
    out->set_by_row(normalization.by_row);
    out->set_epsilon(normalization.epsilon);
    write_blob(normalization.gain, out->mutable_gain());
    out->set_shift(normalization.shift);
    write_blob(normalization.offset, out->mutable_offset());
  }

  static void write(const Gather& /*gather*/, proto::Layer* layer) { layer->mutable_gather(); }

  static void write(const Rearrange& rearrange, proto::Layer* layer) {
    for (std::size_t i = 0; i < rearrange.starts.size(); ++i) {
      proto::Rearrange::Place* place = layer->mutable_rearrange()->add_places();
      copy(rearrange.starts[i], place->mutable_start());
      write(rearrange.factors[i], place->mutable_factor());
    }
  }

  void write(const Layer& layer, proto::Layer* out) {
    copy_text(layer.nodes, out->mutable_nodes());
    write_each(layer.inputs, out->mutable_inputs());
    out->set_output(layer.output);
    write_variant(layer.operation, out);
  }

  static void write(const Preprocessing& steps, proto::Preprocessing* out) {
    out->set_height(steps.height);
    out->set_width(steps.width);
    out->set_channels_last(steps.channels_last);
    out->set_color(static_cast<unsigned>(steps.color));
    out->set_resize(static_cast<unsigned>(steps.resize));
    out->set_pad_value(steps.pad_value);
    copy(steps.mean, out->mutable_mean());
    copy(steps.deviation, out->mutable_deviation());
    if (steps.raw_type) out->set_raw_type(static_cast<int>(*steps.raw_type));
  }

  static void write(const Port& port, proto::Port* out) {
    out->set_name(valid_utf8(port.name));
    out->set_type(static_cast<int>(port.type));
    copy(port.shape, out->mutable_shape());
  }

  void write(const Download& download, proto::Download* out) {
    write(download.port, out->mutable_port());
    write(download.concatenation, out->mutable_concatenation());
  }

  void write(const Upload& upload, proto::Upload* out) {
    out->set_name(valid_utf8(upload.name));
    write(upload.view, out->mutable_view());
    out->set_index_limit(upload.index_limit);
  }

  void write(const HostGraph& host, proto::HostGraph* out) {
    write_blob(host.onnx, out->mutable_onnx());
    copy_text(host.inputs, out->mutable_inputs());
    copy_text(host.outputs, out->mutable_outputs());
    for (const HostGraph::Node& node : host.nodes) {
      proto::HostGraph::Node* stored = out->add_nodes();
      stored->set_name(valid_utf8(node.name));
      stored->set_reason(valid_utf8(node.reason));
    }
    out->set_macs(host.macs);
  }

  void write(const Segment& segment, proto::Segment* out) {
    if (segment.host) write(*segment.host, out->mutable_host());
    write_each(segment.uploads, out->mutable_uploads());
    out->set_layers(segment.layers);
    write_each(segment.downloads, out->mutable_downloads());
  }

  void write(const Output& output, proto::Output* out) {
    write(output.port, out->mutable_port());
    out->set_source(static_cast<unsigned>(output.source));
    write(output.concatenation, out->mutable_concatenation());
  }

  void write(const ScheduleSection& schedule, proto::ScheduleSection* out) {
    out->set_version(schedule.version);
    out->set_target(valid_utf8(schedule.target));
    out->set_contexts(schedule.contexts);
    write_blob(schedule.bytes, out->mutable_bytes());
  }

  static void write(const Accuracy& accuracy, proto::Accuracy* out) {
    out->set_samples(accuracy.samples);
    out->set_boxes(accuracy.boxes);
    out->set_agreement(accuracy.agreement.value_or(0));
    out->set_sqnr(accuracy.sqnr);
  }

  static void write(const AccuracyCheck& check, proto::AccuracyCheck* out) {
    out->set_calibration_samples(check.calibration_samples);
    write(check.own, out->mutable_own());
    out->set_is_held_out(check.is_held_out);
    write(check.widened, out->mutable_widened());
  }

  static void write(const Thresholds& thresholds, proto::Thresholds* out) {
    out->set_score(thresholds.score);
    out->set_iou(thresholds.iou);
    out->set_max_detections(thresholds.max_detections);
  }

  void write(const GridHead::Level& level, proto::GridHead::Level* out) {
    write(level.boxes, out->mutable_boxes());
    if (level.objectness) write(*level.objectness, out->mutable_objectness());
    write(level.classes, out->mutable_classes());
    out->set_stride(level.stride);
    out->set_anchor_width(level.anchor_width);
    out->set_anchor_height(level.anchor_height);
    if (level.extras) write(*level.extras, out->mutable_extras());
  }

  void write(const GridHead& head, proto::Model* model) {
    proto::GridHead* out = model->mutable_grid_head();
    out->set_family(static_cast<unsigned>(head.family));
    out->set_form(static_cast<unsigned>(head.form));
    write(head.built_in, out->mutable_built_in());
    write_each(head.levels, out->mutable_levels());
    if (head.prototypes) write(*head.prototypes, out->mutable_prototypes());
    out->set_keypoint_length(head.keypoint_length);
  }

  static void write(const BoxList::Field& field, proto::BoxList::Field* out) {
    out->set_output(field.output);
    out->set_row_length(field.row_length);
    out->set_column(field.column);
  }

  static void write(const BoxList& head, proto::Model* model) {
    write(head.corners, model->mutable_box_list()->mutable_corners());
    write(head.score, model->mutable_box_list()->mutable_score());
    write(head.label, model->mutable_box_list()->mutable_label());
  }

  static void write(const Classifier& head, proto::Model* model) {
    model->mutable_classifier()->set_gives_logits(head.gives_logits);
  }

  std::string data_;
};

}  // namespace

Sections write_sections(const Model& model) {
  return Writer().write(model);
}

}  // namespace npu
