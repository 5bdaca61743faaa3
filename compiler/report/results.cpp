#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/calibrate/float_model.h"
#include "compiler/report/html.h"
#include "compiler/report/report.h"
#include "compiler/verify/device_model.h"
#include "media/image.h"
#include "runtime/heads/detector.h"

namespace npu {
namespace {

/// The size, layout and colours of an output that can be shown as a picture.
std::optional<Preprocessing> as_picture_layout(const Port& port, const Model& model) {
  Graph graph;
  graph.inputs = {port};
  std::optional<Preprocessing> layout = find_picture_input(graph);
  if (layout && layout->channels() == 3 && model.preprocessing &&
      model.preprocessing->color == ColorOrder::kBgr)
    layout->color = ColorOrder::kBgr;
  return layout;
}

/// Saves the array as a JPEG, and returns an SVG link to it. A pixel is value × deviation + mean.
std::string link_picture(const Array& array, const Preprocessing& layout, const std::string& name,
                         const SavePicture& save) {
  constexpr int kLargestSide = 800;
  const int channels = layout.channels();
  const std::int64_t count = std::int64_t{layout.width} * layout.height;
  Image image{layout.width, layout.height, std::vector<std::uint8_t>(3 * count)};
  for (std::int64_t i = 0; i < 3 * count; ++i) {
    const std::int64_t channel = channels == 1                      ? 0
                                 : layout.color == ColorOrder::kBgr ? i % 3
                                                                    : 2 - i % 3;
    const double pixel =
        array.get(layout.channels_last ? i / 3 * channels + channel : channel * count + i / 3) *
            layout.deviation[channel] +
        layout.mean[channel];
    image.pixels[i] = static_cast<std::uint8_t>(pixel > 0 ? std::min(pixel + 0.5, 255.0) : 0);
  }
  if (const int side = std::max(image.width, image.height); side > kLargestSide) {
    image = to_image(image.frame(), std::max(image.width * kLargestSide / side, 1),
                     std::max(image.height * kLargestSide / side, 1));
  }
  return fmt::format(R"(<image width="{}" height="{}" href="{}"/>)", layout.width, layout.height,
                     escape_url(save(name, encode_jpeg(image))));
}

std::string draw_boxes(const std::vector<Detection>& detections, const Model& model) {
  const double size = std::max(model.preprocessing->width / 40.0, 2.0);
  std::string svg;
  for (const auto& [class_id, score, box, cell] : detections) {
    if (score < model.thresholds.score) continue;
    svg += fmt::format(
        R"svg(<g stroke="hsl({} 90% 60%)"><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="none" stroke-width="{:.2f}"/>)svg"
        R"(<text x="{:.1f}" y="{:.1f}" font-size="{:.1f}" fill="#fff" stroke="#000" stroke-width="{:.2f}" paint-order="stroke">{} {:.2f}</text></g>)",
        (class_id * std::int64_t{137} + 120) % 360, box.left, box.top, box.width(), box.height(),
        size / 7, box.left + size / 4, box.top + size, size, size / 5,
        escape_html(label_of(model.labels, class_id)), score);
  }
  return svg;
}

std::string show_pair(std::size_t sample, const Preprocessing& layout,
                      const std::array<std::string, 2>& drawings) {
  std::string html = R"(<div class="pair">)";
  for (const int side : {0, 1}) {
    html += fmt::format(
        R"(<figure><svg viewBox="0 0 {} {}">{}</svg><figcaption>{}: sample {}</figcaption></figure>)",
        layout.width, layout.height, drawings[side], side == 0 ? "Float" : "Quantized", sample + 1);
  }
  return html + "</div>\n";
}

std::string show_detections(const Compiled& compiled, const std::shared_ptr<const Model>& model,
                            const std::vector<Sample>& samples, const SavePicture& save,
                            const Workers& workers) {
  const Judge judge(compiled.planned.graph, compiled.planned.network, samples, workers);
  std::vector<std::vector<Detection>> found(samples.size());
  run_device_model(model, samples, "", workers, [&](int i, const Results& results) {
    found[i] = Detector(model).detect(results, Thresholds{}, {.is_multi_label = true});
  });
  std::string html;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const std::string picture =
        link_picture(samples[i].load().at(model->inputs[0].name), *model->preprocessing,
                     fmt::format("sample{}", i + 1), save);
    html += show_pair(i, *model->preprocessing,
                      {picture + draw_boxes(judge.float_boxes(i), *model),
                       picture + draw_boxes(found[i], *model)});
  }
  return html;
}

/// Shows the float and the quantized output, both from black to white over the float one's range.
std::string show_outputs(const Graph& graph, const std::shared_ptr<const Model>& model,
                         Preprocessing layout, const std::vector<Sample>& samples,
                         const SavePicture& save, const Workers& workers) {
  const Output& output = model->outputs[0];
  std::vector<Array> wanted(samples.size());
  run_float_model(graph, {output.port.name}, samples, "", workers,
                  [&](int i, const NamedArrays& values) {
                    wanted[i] = values.at(output.port.name).converted(ElementType::kFloat32);
                  });
  std::vector<Array> got(samples.size());
  run_device_model(model, samples, "", workers,
                   [&](int i, const Results& results) { results.read_output(output, got[i]); });
  std::string html;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto [low, high] = std::ranges::minmax(wanted[i].as<float>());
    layout.deviation.assign(3, 255 / std::max(high - low, 1e-20F));
    layout.mean.assign(3, -low * layout.deviation[0]);
    html += show_pair(i, layout,
                      {link_picture(wanted[i], layout, fmt::format("float{}", i + 1), save),
                       link_picture(got[i], layout, fmt::format("quantized{}", i + 1), save)});
  }
  return html;
}

}  // namespace

std::string show_results(const Compiled& compiled, const std::vector<Sample>& samples,
                         const SavePicture& save, const Workers& workers) {
  const auto model = std::make_shared<const Model>(compiled.quantized.model);
  if (model->gives_detections() && model->preprocessing)
    return show_detections(compiled, model, samples, save, workers);
  const std::optional<Preprocessing> layout = as_picture_layout(model->outputs[0].port, *model);
  return layout ? show_outputs(compiled.planned.graph, model, *layout, samples, save, workers) : "";
}

}  // namespace npu
