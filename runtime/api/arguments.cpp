#include "runtime/api/arguments.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "runtime/preprocess/fit.h"
#include "runtime/support/error.h"
#include "runtime/support/rounding.h"
#include "runtime/support/text.h"

namespace npu::api {
namespace {

constexpr const char* kSeeHeader = "See gst-npu.h.";

struct Layout {
  /// Where one component lies: R, G or B, or Y, U or V.
  struct Place {
    int plane = 0;
    int offset = 0;
    int pixel_stride = 1;
    int x_shift = 0;
    int y_shift = 0;
  };
  NpuFormat format;
  ColorModel model;
  std::array<Place, 3> places;
};

constexpr auto kLayouts = std::to_array<Layout>({
    {NPU_RGB, ColorModel::kRgb, {{{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}}},
    {NPU_BGR, ColorModel::kRgb, {{{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}}},
    {NPU_RGBX, ColorModel::kRgb, {{{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}}},
    {NPU_BGRX, ColorModel::kRgb, {{{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}}},
    {NPU_XRGB, ColorModel::kRgb, {{{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}}},
    {NPU_XBGR, ColorModel::kRgb, {{{0, 3, 4}, {0, 2, 4}, {0, 1, 4}}}},
    {NPU_GRAY8, ColorModel::kGray, {{{0, 0, 1}}}},
    {NPU_GRAY16_LE, ColorModel::kGray, {{{0, 1, 2}}}},
    {NPU_YUY2, ColorModel::kYuv, {{{0, 0, 2}, {0, 1, 4, 1}, {0, 3, 4, 1}}}},
    {NPU_UYVY, ColorModel::kYuv, {{{0, 1, 2}, {0, 0, 4, 1}, {0, 2, 4, 1}}}},
    {NPU_NV12, ColorModel::kYuv, {{{0}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}}},
    {NPU_NV21, ColorModel::kYuv, {{{0}, {1, 1, 2, 1, 1}, {1, 0, 2, 1, 1}}}},
    {NPU_I420, ColorModel::kYuv, {{{0}, {1, 0, 1, 1, 1}, {2, 0, 1, 1, 1}}}},
    {NPU_Y42B, ColorModel::kYuv, {{{0}, {1, 0, 1, 1}, {2, 0, 1, 1}}}},
    {NPU_Y444, ColorModel::kYuv, {{{0}, {1}, {2}}}},
});

Colorimetry read_colorimetry(const NpuFrame& frame) {
  constexpr std::array kMatrices = {kBt601, kBt709, kBt2020};
  if (frame.colorimetry == NPU_BY_SIZE) return assume_colorimetry(frame.height);
  if (frame.colorimetry < NPU_BT601 || frame.colorimetry > NPU_BT2020_FULL)
    throw Error(fmt::format("{} is no NpuColorimetry", frame.colorimetry), kSeeHeader);
  Colorimetry colors = kMatrices[(frame.colorimetry - NPU_BT601) / 2];
  colors.full_range = (frame.colorimetry - NPU_BT601) % 2 == 1;
  return colors;
}

std::ptrdiff_t find_row_stride(const NpuFrame& frame, const Layout& layout, int plane) {
  std::ptrdiff_t length = 0;
  for (const Layout::Place& place : layout.places) {
    const std::ptrdiff_t samples = divide_up(frame.width, 1 << place.x_shift);
    if (place.plane == plane) length = std::max(length, samples * place.pixel_stride);
  }
  const std::ptrdiff_t stride = frame.strides[plane];
  if (stride == 0) return length;
  if (stride >= length || stride <= -length) return stride;
  throw Error(
      fmt::format("plane {} has a stride of {}, but rows of {} bytes", plane, stride, length),
      "Give the stride in bytes, or 0 for rows without padding.");
}

}  // namespace

void require_given(const void* pointer, const char* name) {
  if (pointer == nullptr) throw Error(fmt::format("{} is NULL", name), kSeeHeader);
}

std::vector<std::string> read_words(const char* const* words) {
  std::vector<std::string> list;
  for (; words != nullptr && *words != nullptr; ++words) list.emplace_back(*words);
  return list;
}

Frame read_frame(const NpuFrame& frame) {
  const auto* layout = std::ranges::find_if(
      kLayouts, [&](const Layout& each) { return static_cast<int>(each.format) == frame.format; });
  if (layout == kLayouts.end())
    throw Error(fmt::format("{} is no NpuFormat", frame.format), kSeeHeader);
  check_picture_size(frame.width, frame.height, "the frame");
  Frame result{layout->model,
               {},
               {0, 0, frame.width, frame.height},
               read_colorimetry(frame),
               frame.format == NPU_GRAY16_LE};
  for (int i = 0; i < (layout->model == ColorModel::kGray ? 1 : 3); ++i) {
    const auto& [plane, offset, pixel_stride, x_shift, y_shift] = layout->places[i];
    require_given(frame.planes[plane], "a plane that the format has");
    result.components[i] = {static_cast<const std::uint8_t*>(frame.planes[plane]) + offset,
                            pixel_stride, find_row_stride(frame, *layout, plane), x_shift, y_shift};
  }
  return result;
}

ArrayView read_array(const NpuTensor& tensor, const std::string& name) {
  if (!is_element_type(tensor.type) || tensor.type == NPU_STRING) {
    throw Error(fmt::format("the input \"{}\" has the type {}", name, tensor.type),
                "Give numbers, with their NpuType. Strings can come only from a .npz file.");
  }
  if (tensor.rank > 0) require_given(tensor.shape, "a tensor's shape");
  const ArrayView view{static_cast<ElementType>(tensor.type),
                       {tensor.shape, tensor.rank},
                       static_cast<const std::uint8_t*>(tensor.data)};
  if (std::ranges::any_of(view.shape, [](std::int64_t size) { return size < 0; }))
    throw Error(fmt::format("the input \"{}\" has a negative size", name), "Give its whole shape.");
  if (std::ranges::count(view.shape, 0) == 0) require_given(tensor.data, "a tensor's data");
  if (reinterpret_cast<std::uintptr_t>(tensor.data) % traits(view.type).size != 0) {
    throw Error(fmt::format("the input \"{}\" is not aligned as its type is", name),
                "Copy it to an array of that type.");
  }
  return view;
}

NamedViews read_tensors(std::span<const NpuTensor> tensors, const Model& model) {
  NamedViews views;
  for (const NpuTensor& tensor : tensors) {
    const std::string name = tensor.name == nullptr ? "" : tensor.name;
    const auto port = tensor.name == nullptr && model.inputs.size() == 1
                          ? model.inputs.begin()
                          : std::ranges::find(model.inputs, name, &Port::name);
    if (port == model.inputs.end() || views.contains(port->name)) {
      throw Error(
          fmt::format("the model has no input \"{}\", or it was given twice", name),
          fmt::format("Give each of these once, by name: {}", join(names_of(model.inputs), ", ")));
    }
    const ArrayView& view = views[port->name] = read_array(tensor, port->name);
    // Pixels that are merely turned into floats would not be normalised.
    if ((traits(view.type).kind == 'f') != (traits(port->type).kind == 'f')) {
      throw Error(fmt::format("the input \"{}\" is {}, but was given {}", port->name,
                              traits(port->type).name, traits(view.type).name),
                  "Give what the ONNX model takes, or give a picture as a frame.");
    }
  }
  return views;
}

Thresholds read_thresholds(const NpuThresholds* thresholds, const Model& model) {
  if (thresholds == nullptr) return model.thresholds;
  const auto [score, iou, max_detections] = *thresholds;
  if (score >= 0 && score <= 1 && iou >= 0 && iou <= 1 && max_detections >= 1)
    return {score, iou, max_detections};
  throw Error(fmt::format("the thresholds are a score of {}, an IoU of {} and {} detections", score,
                          iou, max_detections),
              "Give a score and an IoU from 0 to 1, and at least one detection.");
}

}  // namespace npu::api
