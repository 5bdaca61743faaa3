#include "compiler/report/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/quantize/quantize.h"
#include "compiler/report/html.h"
#include "compiler/verify/compare.h"
#include "runtime/arithmetic/real.h"

namespace npu {
namespace {

std::string show_verdict(const Compiled& compiled) {
  if (compiled.planned.options.quantize.precision == Precision::kFloat)
    return R"(<p class="verdict">Nothing is quantized: the precision is float.</p>)";
  const Model& model = compiled.quantized.model;
  constexpr std::array kClasses = {"", "bad", "", "good"};
  constexpr std::array kTitles = {"Not checked.", "Ruined by quantization.",
                                  "Not checked on enough real data.", "Passed the check."};
  const auto verdict = static_cast<std::size_t>(judge_model(model));
  return fmt::format(R"(<p class="verdict {}"><b>{}</b> Accuracy: {}.</p>)", kClasses[verdict],
                     kTitles[verdict], escape_html(describe_verdict(model)));
}

std::string show_error_chart(const Model& model, const std::vector<TensorError>& errors) {
  double best = 0;
  for (const TensorError& error : errors)
    best = std::max(best, std::min(error.own.decibels(), 100.0));
  Chart chart(static_cast<double>(errors.size()), std::max(20 * std::ceil(best / 20), 20.0));
  for (int i = 0; i < std::ssize(errors); ++i) {
    const TensorError& error = errors[i];
    chart.add_bar(i, i + 1, error.own.decibels(),
                  model.tensors[error.tensor].bits == 8 ? "first" : "second",
                  fmt::format("{}: {:.1f} dB on its own, {:.1f} accumulated", name_of(model, error),
                              error.own.decibels(), error.accumulated.decibels()),
                  fmt::format("layer{}", i));
    chart.add_point(i + 0.5, error.accumulated.decibels());
  }
  return R"(<h2>Error by layer</h2><p class="note">Signal-to-noise ratio against float: higher is better. A bar is a layer's own, at )"
         R"(<b class="first">8 bits</b> or <b class="second">16 bits</b>, with exact inputs. The line has all errors so far.</p>)" +
         chart.draw("layers, in the order in which they run", "dB");
}

std::string show_layer_table(const Model& model, const std::vector<TensorError>& errors) {
  std::map<int, const Layer*> writers;
  for (const Layer& layer : model.layers) writers[layer.output] = &layer;
  std::string html =
      R"(<h2>Ranges and precisions</h2><div class="scroll"><table><tr><th class="text">Layer</th><th class="text">Kind</th><th>Weight bits</th>)"
      R"(<th>Output bits</th><th>From</th><th>To</th><th>Equalized by</th><th>Own dB</th><th>Accumulated dB</th></tr>)";
  for (int i = 0; i < std::ssize(errors); ++i) {
    const TensorError& error = errors[i];
    const Tensor& tensor = model.tensors[error.tensor];
    const Layer* layer = writers[error.tensor];
    const bool has_weights =
        layer != nullptr && std::holds_alternative<Convolution>(layer->operation);
    html += fmt::format(
        "\n"
        R"(<tr id="layer{}"><td class="text">{}</td><td class="text">{}</td><td>{}</td><td>{}</td><td>{:.4g}</td><td>{:.4g}</td><td>{}</td><td class="{}">{:.1f}</td><td>{:.1f}</td></tr>)",
        i, escape_html(name_of(model, error)),
        layer != nullptr ? kind_name(layer->operation) : "input",
        !has_weights             ? ""
        : is_wide(model, *layer) ? "16"
                                 : "8",
        tensor.bits, dequantize(0, tensor), dequantize(tensor.largest(), tensor),
        tensor.gains.empty() ? "" : fmt::format("up to {:.3g}", std::ranges::max(tensor.gains)),
        has_diverged(error) ? "bad" : "", error.own.decibels(), error.accumulated.decibels());
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string make_report(const std::string& model_name, const std::vector<std::string>& facts,
                        const Compiled& compiled, const SavePicture& save, const Workers& workers) {
  const auto model = std::make_shared<const Model>(compiled.quantized.model);
  std::string body = show_verdict(compiled) + "<ul>";
  for (const std::string& fact : facts) body += "<li>" + escape_html(fact) + "</li>\n";
  body += "</ul>";
  if (compiled.samples.check.own.empty())
    body +=
        R"(<p class="note">The errors and the pictures below are of synthetic inputs, and say little about real ones.</p>)";

  const std::vector<TensorError> errors = compare_tensors(
      compiled.planned.graph, model, "cpu", compiled.samples.for_checking(8), workers);
  if (!errors.empty()) body += show_error_chart(*model, errors);
  if (const std::string results =
          show_results(compiled, compiled.samples.for_checking(4), save, workers);
      !results.empty()) {
    body += "<h2>Results side by side</h2>" + results;
  }
  if (model->schedule && !model->layers.empty()) body += show_schedule(*model);
  if (!errors.empty()) body += show_layer_table(*model, errors);
  return make_page(model_name, body);
}

}  // namespace npu
