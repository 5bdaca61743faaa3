#include "media/tensor_files.h"

#include <algorithm>
#include <cmath>

#include "runtime/engine/stream.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// How many samples of a shape an array holds. 0 where it is no stack of them.
std::int64_t count_samples(Shape stack, Shape sample) {
  std::erase(stack, 1);
  std::erase(sample, 1);
  if (stack == sample) return 1;
  return !stack.empty() && Shape(stack.begin() + 1, stack.end()) == sample ? stack[0] : 0;
}

Shape picture_shape(const Preprocessing& steps, bool channels_last) {
  return channels_last ? Shape{steps.height, steps.width, steps.channels()}
                       : Shape{steps.channels(), steps.height, steps.width};
}

/// Lays a picture out as the port does, and normalises it if it holds pixels.
Array arrange_picture(const Array& source, bool channels_last, bool holds_pixels, const Port& port,
                      const Preprocessing& steps) {
  Array array(working_type(port.type), port.shape);
  const std::int64_t count = std::int64_t{steps.height} * steps.width;
  for (int channel = 0; channel < steps.channels(); ++channel) {
    const auto place = [&](std::int64_t pixel, bool is_last) {
      return is_last ? pixel * steps.channels() + channel : channel * count + pixel;
    };
    for (std::int64_t pixel = 0; pixel < count; ++pixel) {
      const double value = source.get(place(pixel, channels_last));
      array.set(place(pixel, steps.channels_last),
                holds_pixels ? steps.normalize(value, channel) : value);
    }
  }
  return array;
}

/// Whole numbers up to 255 that reach far beyond anything that the preprocessing would give.
bool looks_like_pixels(const Array& array, const Preprocessing& steps) {
  double largest = 0;
  for (std::int64_t i = 0, count = array.size(); i < count; ++i) {
    const double value = array.get(i);
    if (value < 0 || value > 255 || value != std::floor(value)) return false;
    largest = std::max(largest, value);
  }
  return largest >
         8 * std::max({std::abs(steps.normalize(0, 0)), std::abs(steps.normalize(255, 0)), 2.0F});
}

}  // namespace

SampleFile::SampleFile(std::map<std::string, ArrayReader> found, std::string name,
                       const InputSpec& spec)
    : name_(std::move(name)), spec_(spec) {
  for (const Port& port : spec.ports) {
    auto reader =
        spec.ports.size() == 1 && found.size() == 1 ? found.begin() : found.find(port.name);
    if (reader == found.end()) {
      throw Error(fmt::format(R"("{}" has no array for the input "{}")", name_, port.name),
                  fmt::format("Give arrays, or a .npz, with these keys: {}",
                              join(names_of(spec.ports), ", ")));
    }
    check_shape(port, reader->second);
    readers_.emplace(port.name, std::move(reader->second));
  }
  if (spec.ports.empty()) count_ = 1;
}

void SampleFile::check_shape(const Port& port, const ArrayReader& reader) {
  std::int64_t count = count_samples(reader.shape(), port.shape);
  if (count == 0 && spec_.picture && &port == spec_.ports.data()) {
    count =
        count_samples(reader.shape(), picture_shape(*spec_.picture, !spec_.picture->channels_last));
    has_other_layout_ = true;
  }
  if (count == 0) {
    throw Error(fmt::format(R"("{}" has the shape {}, but the input "{}" has {})", name_,
                            to_string(reader.shape()), port.name, to_string(port.shape)),
                "Give what the ONNX model takes, or a stack of that along a new first axis.");
  }
  if (count_ != 0 && count != count_) {
    throw Error(fmt::format(R"("{}" has {} samples for the input "{}", and {} for another)", name_,
                            count, port.name, count_),
                "Give the same number for each input.");
  }
  count_ = count;
}

Array SampleFile::read_picture(ArrayReader& reader, const Preprocessing& steps) {
  const Port& port = spec_.ports[0];
  const Array array = reader.read(port.shape);
  if (array.type == ElementType::kString) return conform(array, port);
  // Floats in the model's own layout are what the model takes, however they look.
  const bool is_float_model = traits(port.type).kind == 'f';
  const bool is_suspect = is_float_model && looks_like_pixels(array, steps);
  const bool holds_pixels =
      (is_float_model && traits(array.type).kind == 'u') || (is_suspect && has_other_layout_);
  held_pixels_ = holds_pixels;
  if (holds_pixels) {
    assumption_ =
        fmt::format("\"{}\" holds {} pixel values, so they are normalised as a picture's are",
                    name_, traits(array.type).name);
  } else if (is_suspect) {
    assumption_ = fmt::format(
        "\"{}\" goes to the model as it is, though its whole numbers look like pixels that are not "
        "normalised. If they are, save them as uint8",
        name_);
  }
  if (!holds_pixels && !has_other_layout_) return conform(array, port);
  return arrange_picture(array, steps.channels_last != has_other_layout_, holds_pixels, port,
                         steps);
}

NamedArrays SampleFile::read() {
  NamedArrays sample;
  for (const Port& port : spec_.ports) {
    ArrayReader& reader = readers_.at(port.name);
    sample[port.name] = spec_.picture && &port == spec_.ports.data()
                            ? read_picture(reader, *spec_.picture)
                            : conform(reader.read(port.shape), port);
  }
  return sample;
}

NamedArrays read_raw_frame(const std::filesystem::path& path, const InputSpec& spec) {
  if (!spec.picture || !spec.picture->raw_type) {
    throw Error(fmt::format("\"{}\" has no header, and the type of its elements was not given",
                            path.string()),
                "Compile with --raw uint8, --raw uint16 or --raw float32, or give a .npy file.");
  }
  const Preprocessing& steps = *spec.picture;
  Array array(*steps.raw_type, picture_shape(steps, true));
  const std::string bytes = read_file(path, "raw frame");
  if (bytes.size() != array.bytes.size()) {
    throw Error(
        fmt::format("\"{}\" has {} bytes, but a frame of {} {} has {}", path.string(), bytes.size(),
                    to_string(array.shape), traits(array.type).name, array.bytes.size()),
        "Give one frame of the model's size a file, and check --raw.");
  }
  std::ranges::copy(bytes, array.bytes.begin());
  NamedArrays sample = {
      {spec.ports[0].name, arrange_picture(array, true, true, spec.ports[0], steps)}};
  add_other_inputs(steps, spec.ports, sample);
  return sample;
}

}  // namespace npu
