#include "cli/serve/frigate_tensor.h"

#include <algorithm>
#include <cstring>

#include "runtime/support/error.h"

namespace npu::cli {
namespace {

/// Frigate's layouts differ in where the batch of one is, which moves no element.
MapLayout read_layout(const Json& given) {
  const Error wrong(
      "the header's shape is not that of one picture",
      fmt::format("Give [1,3,H,W] or [1,H,W,3], with sides from 4 to {}.", kLargestServedSide));
  if (!given.is_array() || given.size() > 4) throw Error(wrong);
  std::vector<int> sizes;
  for (const Json& size : given) {
    if (!size.is_number_unsigned() || size < 1 || size > kLargestServedSide) throw Error(wrong);
    if (size != 1) sizes.push_back(size.get<int>());
  }
  if (sizes.size() == 2) sizes.push_back(1);
  if (sizes.size() != 3) throw Error(wrong);
  const bool channels_last = sizes[0] != 3;
  if (!channels_last) std::ranges::rotate(sizes, sizes.begin() + 1);
  if (std::min(sizes[0], sizes[1]) < 4 || (sizes[2] != 1 && sizes[2] != 3)) throw Error(wrong);
  return {sizes[0], sizes[1], sizes[2], channels_last};
}

std::vector<std::uint8_t> to_bytes(std::string_view floats, bool prefers_bytes) {
  std::vector<float> values(floats.size() / sizeof(float));
  std::memcpy(values.data(), floats.data(), floats.size());
  int outside = 0;
  int large = 0;
  int fractions = 0;
  for (const float value : values) {
    outside += static_cast<int>(!(value >= 0)) | static_cast<int>(value > 255);
    large += static_cast<int>(value > 1);
    fractions += static_cast<int>(value > 0) & static_cast<int>(value < 1);
  }
  if (outside > 0) {
    throw Error("the tensor holds values that are no pixels",
                "Give floats from 0 to 1 or from 0 to 255. The server normalises them itself.");
  }
  const float gain = large > 0 || (fractions == 0 && prefers_bytes) ? 1 : 255;
  std::vector<std::uint8_t> bytes(values.size());
  std::ranges::transform(values, bytes.begin(), [gain](float value) {
    return static_cast<std::uint8_t>(value * gain + 0.5F);  // NOLINT(*-roundings): it is positive
  });
  return bytes;
}

}  // namespace

Image read_frigate_tensor(const Json& header, std::string_view bytes, bool prefers_bytes) {
  const MapLayout layout = read_layout(header.value("shape", Json()));
  const Json type = header.value("dtype", Json());
  if (type != "uint8" && type != "float32")
    throw Error("the header's dtype is neither uint8 nor float32", "Give one of those.");
  const std::size_t wanted = layout.pixels() * layout.channels * (type == "uint8" ? 1 : 4);
  if (bytes.size() != wanted) {
    throw Error(fmt::format("the tensor has {} bytes, but its shape and dtype make {}",
                            bytes.size(), wanted),
                "Send the header and the whole tensor as the two parts of one message.");
  }
  std::vector<std::uint8_t> samples = type == "uint8"
                                          ? std::vector<std::uint8_t>(bytes.begin(), bytes.end())
                                          : to_bytes(bytes, prefers_bytes);
  if (layout.channels_last && layout.channels == 3)
    return {layout.width, layout.height, std::move(samples)};
  const std::int64_t count = layout.pixels();
  Image image{layout.width, layout.height, std::vector<std::uint8_t>(3 * count)};
  const std::uint8_t* source = samples.data();
  std::uint8_t* target = image.pixels.data();
  for (std::int64_t i = 0, gap = layout.channels == 3 ? count : 0; i < count; ++i) {
    for (int channel = 0; channel < 3; ++channel)
      target[3 * i + channel] = source[channel * gap + i];
  }
  return image;
}

}  // namespace npu::cli
