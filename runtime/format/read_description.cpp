#include <algorithm>

#include "runtime/format/description.h"
#include "runtime/format/model.pb.h"
#include "runtime/format/validate.h"
#include "runtime/format/wire.h"

namespace npu {
namespace {

template <typename Repeated>
auto copy(const Repeated& values) {
  return std::vector<typename Repeated::value_type>(values.begin(), values.end());
}

template <typename Kind>
Kind read_kind(unsigned number, Kind last) {
  if (number > static_cast<unsigned>(last)) throw InvalidModel("a part is of an unknown kind");
  return static_cast<Kind>(number);
}

ElementType read_type(int number) {
  if (!is_element_type(number)) throw InvalidModel("a value is of an unknown type");
  return static_cast<ElementType>(number);
}

class Reader {
 public:
  explicit Reader(std::string_view data) : data_(data), unread_(data.size()) {}

  Model read(const proto::Model& in) {
    Model model;
    model.compiler_version = in.compiler_version();
    model.inputs = read_each<Port>(in.inputs());
    if (in.has_preprocessing()) model.preprocessing = read(in.preprocessing());
    model.tensors = read_each<Tensor>(in.tensors());
    model.layers = read_each<Layer>(in.layers());
    model.segments = read_each<Segment>(in.segments());
    model.outputs = read_each<Output>(in.outputs());
    model.thresholds = read(in.thresholds());
    model.labels = copy(in.labels());
    model.device_macs = in.device_macs();
    if (in.has_schedule()) model.schedule = read(in.schedule());
    if (in.has_check()) model.check = read(in.check());
    if (in.has_grid_head()) model.head = read(in.grid_head());
    if (in.has_box_list()) model.head = read(in.box_list());
    if (in.has_classifier()) model.head = Classifier{in.classifier().gives_logits()};
    return model;
  }

 private:
  template <typename T, typename Repeated>
  std::vector<T> read_each(const Repeated& messages) {
    std::vector<T> values;
    values.reserve(messages.size());
    for (const auto& message : messages) values.push_back(read(message));
    return values;
  }

  std::string_view take(const proto::Blob& blob, std::size_t element_size) {
    // Counting what is unread keeps a small file from naming the same bytes many times over.
    if (blob.offset() > data_.size() || blob.size() > data_.size() - blob.offset() ||
        blob.size() > unread_ || blob.size() % element_size != 0) {
      throw InvalidModel("an array does not fit the data section");
    }
    unread_ -= blob.size();
    return data_.substr(blob.offset(), blob.size());
  }

  template <typename T>
  std::vector<T> read_blob(const proto::Blob& blob) {
    const std::string_view bytes = take(blob, sizeof(T));
    std::vector<T> values(bytes.size() / sizeof(T));
    std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
    return values;
  }

  Tensor read(const proto::Tensor& in) {
    return {in.name(),
            copy(in.shape()),
            in.bits(),
            in.scale(),
            in.zero_point(),
            read_blob<std::uint8_t>(in.constant()),
            in.has_value() ? std::optional(read(in.value())) : std::nullopt,
            read_blob<float>(in.gains())};
  }

  ScheduleSection read(const proto::ScheduleSection& in) {
    return {in.version(), in.target(), in.contexts(), std::string(take(in.bytes(), 1))};
  }

  static Accuracy read(const proto::Accuracy& in) {
    return {in.samples(), in.boxes(), in.boxes() > 0 ? std::optional(in.agreement()) : std::nullopt,
            in.sqnr()};
  }

  static AccuracyCheck read(const proto::AccuracyCheck& in) {
    return {in.calibration_samples(), read(in.own()), in.is_held_out(), read(in.widened())};
  }

  Axis read(const proto::Axis& in) {
    return {in.size(), in.stride(), read_blob<std::int32_t>(in.table())};
  }

  View read(const proto::View& in) {
    return {in.tensor(), in.offset(), read_each<Axis>(in.axes())};
  }

  Concatenation::Piece read(const proto::Concatenation::Piece& in) {
    return {copy(in.start()), read(in.view())};
  }

  Concatenation read(const proto::Concatenation& in) {
    return {copy(in.shape()), read_each<Concatenation::Piece>(in.pieces())};
  }

  static Factor read(const proto::Factor& in) { return {in.mantissa(), in.shift()}; }

  static Window read(const proto::Window& in) {
    return {in.size(), in.stride(), in.dilation(), in.pad_before(), in.pad_after()};
  }

  Curve::Coefficients read_coefficients(const proto::Blob& blob) {
    const std::vector<std::int16_t> values = read_blob<std::int16_t>(blob);
    if (values.size() != Curve::kSegments) throw InvalidModel("a curve lacks its 16 segments");
    Curve::Coefficients coefficients;
    std::ranges::copy(values, coefficients.begin());
    return coefficients;
  }

  template <typename Weight>
  CurveKernel<Weight> read(const proto::CurveKernel& in) {
    const proto::Curve& curve = in.curve();
    return {read_blob<Weight>(in.weights()),
            read_blob<std::int32_t>(in.bias()),
            read_blob<std::int8_t>(in.shift()),
            read_blob<std::int16_t>(in.multiplier()),
            {curve.origin(), read_coefficients(curve.constant()), read_coefficients(curve.linear()),
             read_coefficients(curve.quadratic()), curve.ramp(), curve.ramp_start(), curve.zoom()},
            in.residual_multiplier(),
            read_blob<std::int16_t>(in.gains())};
  }

  WideKernel read(const proto::WideKernel& in) {
    return {read_blob<std::int16_t>(in.weights()), read_blob<std::int64_t>(in.bias()),
            read_blob<Factor>(in.factors()),       in.origin(),
            read_blob<std::int32_t>(in.knots()),   read(in.residual_factor()),
            read_blob<std::int16_t>(in.gains())};
  }

  Convolution read(const proto::Convolution& in) {
    Convolution convolution{read(in.rows()), read(in.columns()), in.groups(), {}, {}};
    if (in.has_residual()) convolution.residual = read(in.residual());
    if (in.has_wide()) {
      convolution.kernel = read(in.wide());
    } else if (in.has_medium()) {
      convolution.kernel = read<std::int16_t>(in.medium());
    } else {
      convolution.kernel = read<std::int8_t>(in.narrow());
    }
    return convolution;
  }

  Taps read(const proto::Taps& in) {
    return {in.count(), read_blob<std::int32_t>(in.indices()),
            read_blob<std::int32_t>(in.weights())};
  }

  Resample read(const proto::Resample& in) {
    return {read(in.rows()), read(in.columns()), read(in.factor())};
  }

  static Reduce read(const proto::Reduce& in) {
    return {read_kind(in.kind(), Reduce::Kind::kMin), read(in.factor())};
  }

  static Arithmetic read(const proto::Arithmetic& in) {
    return {read_kind(in.kind(), Arithmetic::Kind::kDivide), read(in.factor()),
            in.second_mantissa()};
  }

  Softmax read(const proto::Softmax& in) {
    return {read_blob<std::int32_t>(in.coarse()), read_blob<std::int32_t>(in.fine()),
            read(in.factor())};
  }

  Normalization read(const proto::Normalization& in) {
    return {in.by_row(), in.epsilon(), read_blob<std::int32_t>(in.gain()), in.shift(),
            read_blob<std::int32_t>(in.offset())};
  }

  static Rearrange read(const proto::Rearrange& in) {
    Rearrange rearrange;
    for (const proto::Rearrange::Place& place : in.places()) {
      rearrange.starts.push_back(copy(place.start()));
      rearrange.factors.push_back(read(place.factor()));
    }
    return rearrange;
  }

  Operation read_operation(const proto::Layer& in) {
    switch (in.operation_case()) {
      case proto::Layer::kConvolution:
        return read(in.convolution());
      case proto::Layer::kMaxPool:
        return MaxPool{read(in.max_pool().rows()), read(in.max_pool().columns())};
      case proto::Layer::kResample:
        return read(in.resample());
      case proto::Layer::kReduce:
        return read(in.reduce());
      case proto::Layer::kArithmetic:
        return read(in.arithmetic());
      case proto::Layer::kTable:
        return Table{read_blob<std::uint16_t>(in.table().entries())};
      case proto::Layer::kMatMul:
        return MatMul{read(in.mat_mul().factor())};
      case proto::Layer::kSoftmax:
        return read(in.softmax());
      case proto::Layer::kNormalization:
        return read(in.normalization());
      case proto::Layer::kGather:
        return Gather{};
      case proto::Layer::kRearrange:
        return read(in.rearrange());
      case proto::Layer::OPERATION_NOT_SET:
        break;
    }
    throw InvalidModel("a layer is of an unknown kind");
  }

  Layer read(const proto::Layer& in) {
    return {copy(in.nodes()), read_each<View>(in.inputs()), in.output(), read_operation(in)};
  }

  static Preprocessing read(const proto::Preprocessing& in) {
    return {in.height(),
            in.width(),
            in.channels_last(),
            read_kind(in.color(), ColorOrder::kGray),
            read_kind(in.resize(), ResizeMode::kCrop),
            in.pad_value(),
            copy(in.mean()),
            copy(in.deviation()),
            in.raw_type() == 0 ? std::nullopt : std::optional(read_type(in.raw_type()))};
  }

  static Port read(const proto::Port& in) {
    return {in.name(), read_type(in.type()), copy(in.shape())};
  }

  Download read(const proto::Download& in) { return {read(in.port()), read(in.concatenation())}; }

  Upload read(const proto::Upload& in) { return {in.name(), read(in.view()), in.index_limit()}; }

  static HostGraph::Node read(const proto::HostGraph::Node& in) { return {in.name(), in.reason()}; }

  HostGraph read(const proto::HostGraph& in) {
    return {std::string(take(in.onnx(), 1)), copy(in.inputs()), copy(in.outputs()),
            read_each<HostGraph::Node>(in.nodes()), in.macs()};
  }

  Segment read(const proto::Segment& in) {
    return {in.has_host() ? std::optional(read(in.host())) : std::nullopt,
            read_each<Upload>(in.uploads()), in.layers(), read_each<Download>(in.downloads())};
  }

  Output read(const proto::Output& in) {
    return {read(in.port()), read_kind(in.source(), Output::Source::kHead),
            read(in.concatenation())};
  }

  static Thresholds read(const proto::Thresholds& in) {
    return {in.score(), in.iou(), in.max_detections()};
  }

  GridHead::Level read(const proto::GridHead::Level& in) {
    return {read(in.boxes()),
            in.has_objectness() ? std::optional(read(in.objectness())) : std::nullopt,
            read(in.classes()),
            in.stride(),
            in.anchor_width(),
            in.anchor_height(),
            in.has_extras() ? std::optional(read(in.extras())) : std::nullopt};
  }

  GridHead read(const proto::GridHead& in) {
    return {read_kind(in.family(), GridHead::Family::kYolox),
            read_kind(in.form(), GridHead::Form::kSuppressed),
            read(in.built_in()),
            read_each<GridHead::Level>(in.levels()),
            in.has_prototypes() ? std::optional(read(in.prototypes())) : std::nullopt,
            in.keypoint_length()};
  }

  static BoxList::Field read(const proto::BoxList::Field& in) {
    return {in.output(), in.row_length(), in.column()};
  }

  static BoxList read(const proto::BoxList& in) {
    return {read(in.corners()), read(in.score()), read(in.label())};
  }

  std::string_view data_;
  std::size_t unread_;
};

}  // namespace

Model read_sections(std::string_view description, std::string_view data) {
  constexpr int kDeepestMessage = 8;
  if (std::ssize(description) > kMaxDescriptionBytes ||
      count_parts(description, kDeepestMessage, kMaxParts) > kMaxParts) {
    throw InvalidModel("the description is larger than 128 MiB, or has more than 2^22 parts");
  }
  proto::Model in;
  if (!in.ParseFromArray(description.data(), static_cast<int>(description.size()))) {
    throw InvalidModel("the description does not parse");
  }
  return Reader(data).read(in);
}

}  // namespace npu
