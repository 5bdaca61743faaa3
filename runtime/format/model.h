// What a binary holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/format/array.h"
#include "runtime/format/head.h"
#include "runtime/format/layer.h"

namespace npu {

enum class ColorOrder : std::uint8_t { kRgb, kBgr, kGray };
enum class ResizeMode : std::uint8_t {
  kLetterbox,
  kLetterboxTopLeft,
  kStretch,
  kCrop,
  kLine,  ///< Fills the height. A wider picture is squeezed, and a narrower one padded on the
          ///< right.
};

/// How a picture becomes the model's first input, which is (pixel − mean) / deviation.
struct Preprocessing {
  int height = 0;
  int width = 0;
  bool channels_last = false;
  ColorOrder color = ColorOrder::kRgb;
  ResizeMode resize = ResizeMode::kLetterbox;
  int pad_value = 114;
  std::vector<float> mean;  ///< One a channel, in the model's order.
  std::vector<float> deviation;
  std::optional<ElementType> raw_type;  ///< The pixel type of a file with no header.
  /// Two numbers for each further input, which asks for the picture's size or its scale.
  std::vector<float> other_inputs{};

  [[nodiscard]] int channels() const { return color == ColorOrder::kGray ? 1 : 3; }
  [[nodiscard]] bool takes_deep_pixels() const {
    return raw_type && raw_type != ElementType::kUint8;
  }
  [[nodiscard]] float normalize(double pixel, int channel) const {
    return static_cast<float>((pixel - mean[channel]) / deviation[channel]);
  }
};

/// A value of the ONNX model. A size of −1 depends on the data.
struct Port {
  std::string name;
  ElementType type = ElementType::kFloat32;
  Shape shape;
};

std::vector<std::string> names_of(const std::vector<Port>& ports);

/// A value that is made from the device's tensors. A scalar's concatenation has the shape [1].
struct Download {
  Port port;
  Concatenation concatenation;
};

/// A value that is quantized into a tensor.
struct Upload {
  std::string name;
  View view;
  /// For indices into a table, its number of rows. An index beyond them is an error.
  int index_limit = 0;
};

/// Nodes that ONNX Runtime runs.
struct HostGraph {
  struct Node {
    std::string name;
    std::string reason;  ///< Why it is not on the device.
  };
  std::string onnx;  ///< A serialized model.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Node> nodes;
  std::int64_t macs = 0;
};

/// A turn of the host and then of the device. Its members are in the order in which they run.
struct Segment {
  std::optional<HostGraph> host;
  std::vector<Upload> uploads;
  int layers = 0;  ///< How many of the model's layers, after the earlier segments'.
  std::vector<Download> downloads;  ///< For later host graphs.
};

/// The ONNX model's own decoding nodes, for which a head stands in. They run only where the
/// outputs themselves are asked for.
struct OutputGraph {
  std::vector<Download> inputs;
  HostGraph host;
};

struct Output {
  /// The head's outputs come from the model's OutputGraph if it has one, and else from the decoder.
  enum class Source : std::uint8_t { kDevice, kHost, kHead };
  Port port;
  Source source = Source::kDevice;
  Concatenation concatenation;  ///< For Source::kDevice.
};

/// A program for the accelerator. Only the sim device reads its bytes.
struct ScheduleSection {
  int version = 0;
  std::string target;
  int contexts = 0;
  std::string bytes;
};

/// How close the integer model came to the float one on some samples.
struct Accuracy {
  int samples = 0;
  int boxes = 0;  ///< The float model's detections, which are taken as the truth.
  std::optional<double> agreement{};  ///< With those, in the head's metric. Absent without any.
  double sqnr = 0;                    ///< Of the worst output, in decibels.
};

/// What the compiler checked the model on, and what it found. Nothing that runs depends on it.
struct AccuracyCheck {
  int calibration_samples = 0;  ///< How many the user gave.
  Accuracy own;                 ///< On the user's samples. Empty where none were given.
  bool is_held_out = false;     ///< Whether those had no part in making the model.
  Accuracy widened;             ///< On altered and synthetic pictures that had no part either.
};

struct Model {
  int format_version = 0;  ///< The version of the file that it was read from.
  std::string compiler_version;
  std::vector<Port> inputs;
  std::optional<Preprocessing> preprocessing;  ///< Absent where the input is no picture.
  std::vector<Tensor> tensors;
  std::vector<Layer> layers;  ///< In the order in which they run.
  std::vector<Segment> segments;
  std::vector<Output> outputs;
  std::optional<Head> head;
  std::optional<OutputGraph> output_graph;
  Thresholds thresholds;
  std::vector<std::string> labels;  ///< By class. A class beyond them goes by its number.
  std::int64_t device_macs = 0;     ///< The MACs of the ONNX nodes that the layers stand for.
  std::optional<ScheduleSection> schedule;
  std::optional<AccuracyCheck> check;

  /// Null unless the head is a CellHead.
  [[nodiscard]] const CellHead* cell_head() const { return head ? head->cells() : nullptr; }
  [[nodiscard]] bool has_task(TaskHead::Task task) const { return head && head->is(task); }
  [[nodiscard]] bool gives_detections() const { return head && !has_task(TaskHead::Task::kDepth); }
};

/// The name of a layer's first ONNX node, or else that of its output tensor.
inline const std::string& layer_name(const Model& model, const Layer& layer) {
  return layer.nodes.empty() ? model.tensors[layer.output].name : layer.nodes[0];
}

inline std::int64_t count_macs(const Model& model, const Layer& layer) {
  return count_macs(layer, model.tensors[layer.output]);
}

/// Which of the model's layers are the segment's.
Interval layers_of(const Model& model, int segment);

/// The MACs of the ONNX model's convolutions and matrix products, where their shapes are known.
std::int64_t count_macs(const Model& model);

/// Whether the layer has 16-bit weights, or a 16-bit tensor that is not a constant.
bool is_wide(const Model& model, const Layer& layer);

/// The share of the layers' MACs that wide layers have.
double wide_share(const Model& model);

/// Whether a host graph takes the value, or it is itself an output.
bool is_read_on_host(const Model& model, const std::string& name);

/// The tensors that outlive a run: those that the outputs and the head are made of.
std::vector<int> result_tensors(const Model& model);

/// The tensors that leave the device: result_tensors(), and those that host graphs read.
std::vector<int> leaving_tensors(const Model& model);

}  // namespace npu
