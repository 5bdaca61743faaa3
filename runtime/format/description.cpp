// Each struct's fields are listed once, for both reading and writing, so that the two cannot
// differ.
#include "runtime/format/binary.h"

#include <algorithm>

#include "runtime/format/old_heads.h"
#include "runtime/format/validate.h"
#include "runtime/format/wire.h"
#include "runtime/support/aligned_bytes.h"
#include "runtime/support/text.h"

// Each maps the member `name` of `value` to the field `name` of `message`. They are macros because
// protobuf names its accessors after the field.
#define NUMBER_AS(member, name)                                             \
  if constexpr (kReads)                                                     \
    (member) = static_cast<std::decay_t<decltype(member)>>(message.name()); \
  else                                                                      \
    message.set_##name(static_cast<decltype(message.name())>(member))
#define FIELD_AS(member, name)   \
  if constexpr (kReads)          \
    map(member, message.name()); \
  else                           \
    map(member, *message.mutable_##name())
#define NUMBER(name) NUMBER_AS(value.name, name)
#define FIELD(name) FIELD_AS(value.name, name)
#define KIND(name, last) \
  NUMBER(name);          \
  require_known(message.name() <= static_cast<unsigned>(last))
#define OPTIONAL(name)                                \
  if (is_present(value.name, message.has_##name())) { \
    FIELD_AS(*value.name, name);                      \
  }
#define OPTIONAL_BLOB(name)            \
  if (kReads || !value.name.empty()) { \
    FIELD(name);                       \
  }
#define CHOICE(member, Type, name)                                       \
  if (auto* chosen = choose<Type>(value.member, message.has_##name())) { \
    FIELD_AS(*chosen, name);                                             \
  }

namespace npu {
namespace {

void require_known(bool is_known) {
  if (!is_known) throw InvalidModel("a part is of an unknown kind");
}

/// Copies messages to our structs if `kReads`, and else our structs to messages. Arrays go to the
/// data section in the order in which they are listed here.
template <bool kReads>
class Mapper {
 public:
  template <typename T>
  using Ours = std::conditional_t<kReads, T&, const T&>;
  template <typename T>
  using Stored = std::conditional_t<kReads, const T&, T&>;

  void map(Ours<Tensor> value, Stored<proto::Tensor> message) {
    FIELD(name);
    FIELD(shape);
    NUMBER(bits);
    NUMBER(scale);
    NUMBER(zero_point);
    OPTIONAL_BLOB(constant);
    OPTIONAL(value);
    OPTIONAL_BLOB(gains);
    NUMBER(reuse_threshold);
  }

  void map(Ours<Axis> value, Stored<proto::Axis> message) {
    NUMBER(size);
    NUMBER(stride);
    OPTIONAL_BLOB(table);
  }

  void map(Ours<View> value, Stored<proto::View> message) {
    NUMBER(tensor);
    NUMBER(offset);
    FIELD(axes);
  }

  void map(Ours<Concatenation::Piece> value, Stored<proto::Concatenation::Piece> message) {
    FIELD(start);
    FIELD(view);
  }

  void map(Ours<Concatenation> value, Stored<proto::Concatenation> message) {
    FIELD(shape);
    FIELD(pieces);
  }

  void map(Ours<Factor> value, Stored<proto::Factor> message) {
    NUMBER(mantissa);
    NUMBER(shift);
  }

  void map(Ours<Window> value, Stored<proto::Window> message) {
    NUMBER(size);
    NUMBER(stride);
    NUMBER(dilation);
    NUMBER(pad_before);
    NUMBER(pad_after);
  }

  void map(Ours<Curve> value, Stored<proto::Curve> message) {
    NUMBER(origin);
    FIELD(constant);
    FIELD(linear);
    FIELD(quadratic);
    NUMBER(ramp);
    NUMBER(ramp_start);
    NUMBER(zoom);
  }

  void map(auto& value, Stored<proto::CurveKernel> message) {
    FIELD(weights);
    FIELD(bias);
    FIELD(shift);
    FIELD(multiplier);
    FIELD(curve);
    NUMBER(residual_multiplier);
    OPTIONAL_BLOB(gains);
  }

  void map(Ours<WideKernel> value, Stored<proto::WideKernel> message) {
    FIELD(weights);
    FIELD(bias);
    FIELD(factors);
    NUMBER(origin);
    FIELD(knots);
    FIELD(residual_factor);
    OPTIONAL_BLOB(gains);
  }

  void map(Ours<Convolution> value, Stored<proto::Convolution> message) {
    FIELD(rows);
    FIELD(columns);
    NUMBER(groups);
    OPTIONAL(residual);
    CHOICE(kernel, NarrowKernel, narrow);
    CHOICE(kernel, MediumKernel, medium);
    CHOICE(kernel, WideKernel, wide);
    require_known(message.kernel_case() != 0);
  }

  void map(Ours<MaxPool> value, Stored<proto::MaxPool> message) {
    FIELD(rows);
    FIELD(columns);
  }

  void map(Ours<Taps> value, Stored<proto::Taps> message) {
    NUMBER(count);
    FIELD(indices);
    FIELD(weights);
  }

  void map(Ours<Resample> value, Stored<proto::Resample> message) {
    FIELD(rows);
    FIELD(columns);
    FIELD(factor);
  }

  void map(Ours<Reduce> value, Stored<proto::Reduce> message) {
    KIND(kind, Reduce::Kind::kMin);
    FIELD(factor);
  }

  void map(Ours<Arithmetic> value, Stored<proto::Arithmetic> message) {
    KIND(kind, Arithmetic::Kind::kDivide);
    FIELD(factor);
    NUMBER(second_mantissa);
  }

  void map(Ours<Table> value, Stored<proto::Table> message) { FIELD(entries); }

  void map(Ours<MatMul> value, Stored<proto::MatMul> message) { FIELD(factor); }

  void map(Ours<Softmax> value, Stored<proto::Softmax> message) {
    FIELD(coarse);
    FIELD(fine);
    FIELD(factor);
  }

  void map(Ours<Normalization> value, Stored<proto::Normalization> message) {
    NUMBER(by_row);
    NUMBER(epsilon);
    FIELD(gain);
    NUMBER(shift);
    FIELD(offset);
  }

  void map(Ours<Gather> /*value*/, Stored<proto::Gather> /*message*/) {}

  void map(Ours<Rearrange> value, Stored<proto::Rearrange> message) {
    if constexpr (kReads) {
      for (const proto::Rearrange::Place& place : message.places()) {
        map(value.starts.emplace_back(), place.start());
        map(value.factors.emplace_back(), place.factor());
      }
    } else {
      for (std::size_t i = 0; i < value.starts.size(); ++i) {
        proto::Rearrange::Place& place = *message.add_places();
        map(value.starts[i], *place.mutable_start());
        map(value.factors[i], *place.mutable_factor());
      }
    }
  }

  void map(Ours<GridSample> value, Stored<proto::GridSample> message) {
    FIELD(steps);
    NUMBER(repeats_border);
    FIELD(factor);
  }

  void map(Ours<Layer> value, Stored<proto::Layer> message) {
    FIELD(nodes);
    FIELD(inputs);
    NUMBER(output);
    CHOICE(operation, Convolution, convolution);
    CHOICE(operation, MaxPool, max_pool);
    CHOICE(operation, Resample, resample);
    CHOICE(operation, Reduce, reduce);
    CHOICE(operation, Arithmetic, arithmetic);
    CHOICE(operation, Table, table);
    CHOICE(operation, MatMul, mat_mul);
    CHOICE(operation, Softmax, softmax);
    CHOICE(operation, Normalization, normalization);
    CHOICE(operation, Gather, gather);
    CHOICE(operation, Rearrange, rearrange);
    CHOICE(operation, GridSample, grid_sample);
    require_known(message.operation_case() != 0);
  }

  void map(Ours<Preprocessing> value, Stored<proto::Preprocessing> message) {
    NUMBER(height);
    NUMBER(width);
    NUMBER(channels_last);
    KIND(color, ColorOrder::kGray);
    KIND(resize, ResizeMode::kLine);
    NUMBER(pad_value);
    FIELD(mean);
    FIELD(deviation);
    FIELD(other_inputs);
    if (is_present(value.raw_type, message.raw_type() != 0)) {
      NUMBER_AS(*value.raw_type, raw_type);
    }
    require_known(!value.raw_type || is_element_type(message.raw_type()));
  }

  void map(Ours<Port> value, Stored<proto::Port> message) {
    FIELD(name);
    NUMBER(type);
    FIELD(shape);
    require_known(is_element_type(message.type()));
  }

  void map(Ours<Download> value, Stored<proto::Download> message) {
    FIELD(port);
    FIELD(concatenation);
  }

  void map(Ours<Upload> value, Stored<proto::Upload> message) {
    FIELD(name);
    FIELD(view);
    NUMBER(index_limit);
  }

  void map(Ours<HostGraph::Node> value, Stored<proto::HostGraph::Node> message) {
    FIELD(name);
    FIELD(reason);
  }

  void map(Ours<HostGraph> value, Stored<proto::HostGraph> message) {
    FIELD(onnx);
    FIELD(inputs);
    FIELD(outputs);
    FIELD(nodes);
    NUMBER(macs);
  }

  void map(Ours<Segment> value, Stored<proto::Segment> message) {
    OPTIONAL(host);
    FIELD(uploads);
    NUMBER(layers);
    FIELD(downloads);
  }

  void map(Ours<Output> value, Stored<proto::Output> message) {
    FIELD(port);
    KIND(source, Output::Source::kHead);
    FIELD(concatenation);
  }

  void map(Ours<ScheduleSection> value, Stored<proto::ScheduleSection> message) {
    NUMBER(version);
    FIELD(target);
    NUMBER(contexts);
    FIELD(bytes);
  }

  void map(Ours<Accuracy> value, Stored<proto::Accuracy> message) {
    NUMBER(samples);
    NUMBER(boxes);
    NUMBER(sqnr);
    if (is_present(value.agreement, message.boxes() > 0)) {
      NUMBER_AS(*value.agreement, agreement);
    }
  }

  void map(Ours<AccuracyCheck> value, Stored<proto::AccuracyCheck> message) {
    NUMBER(calibration_samples);
    FIELD(own);
    NUMBER(is_held_out);
    FIELD(widened);
  }

  void map(Ours<Thresholds> value, Stored<proto::Thresholds> message) {
    NUMBER(score);
    NUMBER(iou);
    NUMBER(max_detections);
  }

  void map(Ours<Size> value, Stored<proto::Size> message) {
    NUMBER(width);
    NUMBER(height);
  }

  void map(Ours<CellHead::Level> value, Stored<proto::CellHead::Level> message) {
    FIELD(boxes);
    OPTIONAL(objectness);
    FIELD(classes);
    FIELD(stride);
    FIELD(anchor);
    OPTIONAL(extras);
  }

  void map(Ours<CellHead::Keypoints> value, Stored<proto::CellHead::Keypoints> message) {
    NUMBER(length);
    NUMBER(gain);
    NUMBER(centre);
  }

  void map(Ours<CellHead> value, Stored<proto::CellHead> message) {
    KIND(coding, CellHead::Coding::kDarknet);
    NUMBER(centre);
    NUMBER(shift);
    KIND(scores, CellHead::Scores::kSoftmax);
    KIND(extras, CellHead::Extras::kAngleLogit);
    FIELD(keypoints);
    FIELD(levels);
    OPTIONAL(prototypes);
    KIND(form, CellHead::Form::kSuppressed);
    FIELD(built_in);
    FIELD(branches);
  }

  void map(Ours<RowHead::Field> value, Stored<proto::RowHead::Field> message) {
    NUMBER(output);
    NUMBER(row_length);
    NUMBER(column);
    NUMBER(is_transposed);
  }

  void map(Ours<RowHead> value, Stored<proto::RowHead> message) {
    FIELD(boxes);
    FIELD(scores);
    OPTIONAL(label);
    KIND(coding, RowHead::Coding::kCornerAndSize);
    FIELD(order);
    NUMBER(are_fractions);
    NUMBER(classes);
    KIND(activation, RowHead::Activation::kSoftmax);
    if (is_present(value.background, message.has_background())) {
      NUMBER_AS(*value.background, background);
    }
    OPTIONAL(objectness);
    OPTIONAL(keypoints);
    NUMBER(keypoint_count);
    NUMBER(keypoint_length);
  }

  void map(Ours<TaskHead> value, Stored<proto::TaskHead> message) {
    KIND(task, TaskHead::Task::kHeatmaps);
    NUMBER(output);
    NUMBER(gives_logits);
    NUMBER(channels_last);
    FIELD(alphabet);
  }

  void map(Ours<Head> value, Stored<proto::Head> message) {
    FIELD(name);
    CHOICE(recipe, CellHead, cells);
    CHOICE(recipe, RowHead, rows);
    CHOICE(recipe, TaskHead, task);
    require_known(message.recipe_case() != 0);
  }

  void map(Ours<OutputGraph> value, Stored<proto::OutputGraph> message) {
    FIELD(inputs);
    FIELD(host);
  }

  void map(Ours<Model> value, Stored<proto::Model> message) {
    FIELD(compiler_version);
    FIELD(inputs);
    OPTIONAL(preprocessing);
    FIELD(tensors);
    FIELD(layers);
    FIELD(segments);
    FIELD(outputs);
    FIELD(thresholds);
    FIELD(labels);
    NUMBER(device_macs);
    OPTIONAL(schedule);
    OPTIONAL(check);
    OPTIONAL(head);
    OPTIONAL(output_graph);
  }

  std::conditional_t<kReads, std::string_view, std::string> data;

 private:
  void map(Ours<std::string> text, Stored<std::string> stored) {
    if constexpr (kReads)
      text = stored;
    else
      stored = valid_utf8(text);
  }

  template <typename T>
  void map(auto& values, const google::protobuf::RepeatedField<T>& stored)
    requires kReads
  {
    if constexpr (requires { values.resize(0); }) values.resize(stored.size());
    if (std::ssize(values) != stored.size()) throw InvalidModel("a list has a wrong size");
    std::copy(stored.begin(), stored.end(), values.begin());
  }
  template <typename T>
  void map(const auto& values, google::protobuf::RepeatedField<T>& stored)
    requires(!kReads)
  {
    stored.Add(values.begin(), values.end());
  }

  template <typename T>
  void map(auto& values, const google::protobuf::RepeatedPtrField<T>& stored)
    requires kReads
  {
    for (const T& each : stored) map(values.emplace_back(), each);
  }
  template <typename T>
  void map(const auto& values, google::protobuf::RepeatedPtrField<T>& stored)
    requires(!kReads)
  {
    for (const auto& each : values) map(each, *stored.Add());
  }

  void map(auto& values, Stored<proto::Blob> blob) {
    constexpr std::size_t kSize = sizeof(values[0]);
    if constexpr (kReads) {
      // Counting what has been read keeps a small file from naming the same bytes many times over.
      bytes_read_ += blob.size();
      if (blob.offset() > data.size() || blob.size() > data.size() - blob.offset() ||
          bytes_read_ > data.size())
        throw InvalidModel("an array does not fit the data section");
      if constexpr (requires { values.resize(0); }) values.resize(blob.size() / kSize);
      if (values.size() * kSize != blob.size()) throw InvalidModel("an array has a wrong size");
      data.copy(reinterpret_cast<char*>(values.data()), blob.size(), blob.offset());
    } else {
      data.resize(round_up<std::size_t>(data.size(), kCacheLine));
      blob.set_offset(data.size());
      blob.set_size(values.size() * kSize);
      data.append(reinterpret_cast<const char*>(values.data()), blob.size());
    }
  }

  /// When reading, gives the optional a value first if the message has one.
  static bool is_present(auto& optional, bool is_stored) {
    if constexpr (kReads) {
      if (is_stored) optional = std::decay_t<decltype(*optional)>{};
    }
    return optional.has_value();
  }

  /// The variant's value if it is of this type. When reading, the message decides that.
  template <typename Type>
  static auto* choose(auto& variant, bool is_stored) {
    if constexpr (kReads)
      return is_stored ? &variant.template emplace<Type>() : nullptr;
    else
      return std::get_if<Type>(&variant);
  }

  std::size_t bytes_read_ = 0;
};

}  // namespace

Sections write_sections(const Model& model) {
  Mapper<false> writer;
  proto::Model message;
  writer.map(model, message);
  downgrade_head(message);
  const std::optional<Preprocessing>& steps = model.preprocessing;
  const bool needs_format_2 =
      message.has_head() || message.has_output_graph() ||
      std::ranges::any_of(message.layers(), &proto::Layer::has_grid_sample) ||
      (steps && (steps->resize == ResizeMode::kLine || !steps->other_inputs.empty()));
  return {message.SerializeAsString(), std::move(writer.data), needs_format_2 ? 2U : 1U};
}

Model read_sections(std::string_view description, std::string_view data) {
  constexpr int kDeepestMessage = 8;
  if (std::ssize(description) > kMaxDescriptionBytes ||
      count_parts(description, kDeepestMessage, kMaxParts) > kMaxParts) {
    throw InvalidModel("the description is larger than 128 MiB, or has more than 2^22 parts");
  }
  proto::Model message;
  if (!message.ParseFromArray(description.data(), static_cast<int>(description.size())))
    throw InvalidModel("the description does not parse");
  upgrade_head(message);
  Mapper<true> reader;
  reader.data = data;
  Model model;
  reader.map(model, message);
  return model;
}

}  // namespace npu
