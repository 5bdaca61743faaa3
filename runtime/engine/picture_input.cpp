#include "runtime/engine/picture_input.h"

#include <algorithm>

#include "runtime/arithmetic/real.h"
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// Whether the view lays the picture out as the preprocessor does: channels last, with no gaps.
bool is_interleaved(const View& view, const Preprocessing& steps) {
  std::vector<Axis> wanted = {{steps.height, steps.width * steps.channels()},
                              {steps.width, steps.channels()}};
  wanted.insert(steps.channels_last ? wanted.end() : wanted.begin(), {steps.channels(), 1});
  std::vector<Axis> axes = view.axes;
  for (std::vector<Axis>* list : {&wanted, &axes}) {
    std::erase_if(*list, [](const Axis& axis) { return axis.size == 1; });
  }
  return axes == wanted;
}

/// The first segment's upload of the picture, if nothing else reads the picture.
const Upload* find_direct_upload(const Model& model, const Preprocessing& steps) {
  const Port& input = model.inputs[0];
  std::int64_t readers = 0;
  for (const Segment& segment : model.segments)
    readers += std::ranges::count(segment.uploads, input.name, &Upload::name);
  if (readers != 1 || is_read_on_host(model, input.name)) return nullptr;
  const std::vector<Upload>& uploads = model.segments[0].uploads;
  const auto found = std::ranges::find(uploads, input.name, &Upload::name);
  return found != uploads.end() && is_interleaved(found->view, steps) ? &*found : nullptr;
}

/// Whether its rows lie forwards in memory, in square pixels whose high byte is the sample.
bool is_plain_frame(const Frame& frame) {
  const Component& first = frame.components[0];
  return first.pixel_stride > 0 && first.pixel_stride <= std::abs(first.row_stride) &&
         first.spare_bits == 0 && frame.stretch_x == 1 && frame.stretch_y == 1;
}

}  // namespace

void normalize_raw_frame(const Preprocessing& steps, const Port& input, const Frame& frame,
                         Array& array) {
  const auto& [x, y, width, height] = frame.area;
  if (width != steps.width || height != steps.height) {
    throw Error(fmt::format("the model takes raw frames of {}×{} pixels, but this one has {}×{}",
                            steps.width, steps.height, width, height),
                "Crop or scale the frames, or compile the model with their --input-shape.");
  }
  const int channels = steps.channels();
  if (frame.model == ColorModel::kYuv || (frame.model == ColorModel::kRgb && channels == 1)) {
    throw Error(fmt::format("the model takes raw {} frames, but this one is {}",
                            channels == 1 ? "grey" : "RGB",
                            frame.model == ColorModel::kRgb ? "RGB" : "YUV"),
                "Convert the frames, and keep their 16 bits.");
  }
  array.reset(working_type(input.type), input.shape);
  const std::int64_t step = steps.channels_last ? channels : 1;
  for (int channel = 0; channel < channels; ++channel) {
    const Component& own = frame.components[frame.model != ColorModel::kRgb   ? 0
                                            : steps.color == ColorOrder::kBgr ? 2 - channel
                                                                              : channel];
    std::int64_t next = steps.channels_last ? channel : std::int64_t{channel} * width * height;
    for (std::int64_t row = y; row < y + height; ++row) {
      for (std::int64_t column = x; column < x + width; ++column, next += step) {
        const std::uint8_t* high = own.data + row * own.row_stride + column * own.pixel_stride;
        array.set(next, steps.normalize(256 * high[0] + high[-1], channel));
      }
    }
  }
}

void add_other_inputs(const Preprocessing& steps, const std::vector<Port>& inputs,
                      NamedArrays& values) {
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    Array& array = values[inputs[i].name];
    array.reset(working_type(inputs[i].type), inputs[i].shape);
    for (const int k : {0, 1}) array.set(k, steps.other_inputs[2 * (i - 1) + k]);
  }
}

PictureInput::PictureInput(const Model& model, const Preprocessing& steps, ThreadTeam& team)
    : steps_(steps),
      port_(model.inputs[0]),
      team_(team),
      preprocessor_(steps, team),
      vectors_(cpu::choose_instruction_set().vectors),
      direct_(find_direct_upload(model, steps)) {
  Array value(working_type(port_.type), {});
  bool unchanged = direct_ != nullptr && model.tensors[direct_->view.tensor].bits == 8;
  for (int channel = 0; direct_ != nullptr && channel < steps.channels(); ++channel) {
    for (int pixel = 0; pixel < 256; ++pixel) {
      value.set(0, steps.normalize(pixel, channel));
      quantized_[channel][pixel] = quantize(value.get(0), model.tensors[direct_->view.tensor]);
      unchanged = unchanged && quantized_[channel][pixel] == pixel;
    }
  }
  if (!unchanged) pixels_.resize(count_elements(port_.shape));
  const auto is_like_first = [&](const auto& values) { return values == quantized_[0]; };
  if (vectors_ != nullptr && direct_ != nullptr && model.tensors[direct_->view.tensor].bits == 8 &&
      std::ranges::all_of(std::span(quantized_).first(steps.channels()), is_like_first))
    std::ranges::copy(quantized_[0], byte_table_.emplace().begin());
}

Fit PictureInput::feed_raw(const Frame& frame, NamedArrays& values) const {
  normalize_raw_frame(steps_, port_, frame, values[port_.name]);
  return {frame.width(),
          frame.height(),
          {0, 0, steps_.width, steps_.height},
          1.0 * steps_.width / frame.width(),
          1.0 * steps_.height / frame.height()};
}

std::optional<Picture> PictureInput::describe(const Frame& frame, const Memory& memory) const {
  if (direct_ == nullptr || is_raw(frame) || !is_plain_frame(frame) ||
      memory.tensors[direct_->view.tensor].bits > 16)
    return std::nullopt;
  check_picture_size(frame.area.width, frame.area.height, "the picture");
  return Picture{frame, fit_picture(steps_, frame.area.width, frame.area.height),
                 direct_->view.tensor, quantized_};
}

Fit PictureInput::feed(const Frame& frame, const Memory& memory, NamedArrays& values) {
  if (pixels_.empty()) return preprocessor_.run(frame, memory.addresses[direct_->view.tensor]);
  const Fit fit = preprocessor_.run(frame, pixels_.data());
  if (direct_ == nullptr) {
    normalize_pixels(steps_, port_, pixels_.data(), values[port_.name]);
    return fit;
  }
  const int channels = steps_.channels();
  const std::ptrdiff_t length = std::ptrdiff_t{steps_.width} * channels;
  if (byte_table_) {
    team_.run(steps_.height, [&](int y, int /*thread*/) {
      vectors_->look_up(byte_table_->data(), &pixels_[y * length],
                        memory.addresses[direct_->view.tensor] + y * length, length);
    });
    return fit;
  }
  memory.with_elements(direct_->view.tensor, [&]<typename T>(T* elements) {
    team_.run(steps_.height, [&](int y, int /*thread*/) {
      const std::uint8_t* pixels = &pixels_[y * length];
      T* __restrict row = elements + y * length;
      const auto& [first, second, third] = quantized_;
      if (channels == 1) {
        for (std::ptrdiff_t i = 0, end = length; i < end; ++i)
          row[i] = static_cast<T>(first[pixels[i]]);
        return;
      }
      for (std::ptrdiff_t i = 0, end = length; i < end; i += 3) {
        row[i] = static_cast<T>(first[pixels[i]]);
        row[i + 1] = static_cast<T>(second[pixels[i + 1]]);
        row[i + 2] = static_cast<T>(third[pixels[i + 2]]);
      }
    });
  });
  return fit;
}

}  // namespace npu
