#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "compiler/script/commands.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

void apply_normalization(const OptionCommand& call) {
  const std::vector<float> mean = call.command.numbers("mean", 0);
  const std::vector<float> deviation = call.command.numbers("std", 1);
  if (mean.empty() || deviation.empty() || std::ranges::count(deviation, 0.0F) > 0) {
    throw call.command.error("it needs means, and deviations other than 0",
                             "Write it as normalization([0, 0, 0], [255, 255, 255]).");
  }
  if (!call.asked.picture.mean.empty() || !call.asked.picture.deviation.empty()) {
    call.outcome.warn(
        "ignored: --mean and --std take its place, so that the input is normalised once");
    return;
  }
  const bool is_repeated = !call.options.picture.mean.empty();
  call.options.picture.mean = mean;
  call.options.picture.deviation = deviation;
  call.outcome.say(
      fmt::format("the input is (pixel - [{}]) / [{}], applied once, in the binary's preprocessing",
                  fmt::join(mean, ", "), fmt::join(deviation, ", ")));
  if (is_repeated) call.outcome.warn("it takes the place of the earlier one");
}

/// Scripts use bgr_to_rgb both for BGR frames and for a BGR model. A YOLO's colours are known.
void apply_input_conversion(const OptionCommand& call) {
  const std::string kind = call.command.word(
      "conversion_type", std::max<std::size_t>(call.command.arguments.size(), 1) - 1);
  const std::vector<std::string> parts = split(kind, "_");
  const std::vector<std::string> words =
      split("to hailo tf rgb bgr rgbx yuv yuy2 nv12 nv21 i420", " ");
  const auto is_known = [&](const std::string& part) {
    return std::ranges::count(words, part) > 0;
  };
  if (kind.find("_to_") == std::string::npos || !std::ranges::all_of(parts, is_known)) {
    throw call.command.error(fmt::format("\"{}\" is no conversion", kind),
                             "Give one such as nv12_to_rgb or bgr_to_rgb.");
  }
  const bool swaps = kind == "bgr_to_rgb" || kind == "rgb_to_bgr";
  if (call.asked.picture.color) {
    call.outcome.warn("ignored: --color takes its place");
  } else if (kind == "bgr_to_rgb" && call.head != nullptr && call.head->cells() != nullptr) {
    call.outcome.say(
        "frames of any colour order are converted to the one that this head's family takes; "
        "--color changes that");
  } else if (swaps || kind.ends_with("_to_bgr")) {
    call.options.picture.color = ColorOrder::kBgr;
    call.outcome.say("the model gets BGR, from frames of any format");
    if (kind == "bgr_to_rgb")
      call.outcome.warn(
          "that is what the swap makes of RGB pictures. If the model takes RGB, give --color rgb");
  } else if (kind.ends_with("_rgb")) {
    call.options.picture.color = ColorOrder::kRgb;
    call.outcome.say("the model gets RGB, from frames of any format, by their own colorimetry");
  } else {
    call.outcome.warn(
        "it only repacks the frame, which the runtime does for any format. A model gets RGB, BGR "
        "or grey, and never YUV");
  }
}

void apply_compression(const OptionCommand& call) {
  const std::optional<float> ratio = call.command.number("auto_16bit_weights_ratio", 0, 1);
  if (ratio > 0 && call.asked.quantize.precision != Precision::kAuto) {
    call.outcome.warn("--precision takes the place of auto_16bit_weights_ratio");
  } else if (ratio == 1) {
    call.options.quantize.precision = Precision::kInt16;
    call.outcome.say("16-bit weights and activations everywhere");
  } else if (ratio) {
    call.options.quantize.least_wide_weights = *ratio;
    call.outcome.say(fmt::format(
        "at least {:.0f}% of the weights get 16 bits, the most sensitive first", 100 * *ratio));
  }
  if (call.command.number("auto_4bit_weights_ratio", 0, 1) > 0)
    call.outcome.warn("there are no 4-bit weights, so they keep 8 bits");
  mention_unused_keys(call.command, {"auto_16bit_weights_ratio", "auto_4bit_weights_ratio"},
                      call.outcome);
}

void apply_config(const OptionCommand& call) {
  const std::string feature = call.command.word("feature", 0);
  refuse_misspelling(call.command, feature, {"compression_params", "calibration"});
  if (feature == "compression_params") {
    apply_compression(call);
  } else if (feature == "calibration") {
    if (const std::optional<float> size = call.command.number("calibset_size", 1, 1e9F)) {
      call.options.calibration_size = static_cast<int>(*size);
      call.outcome.say(
          fmt::format("calibration takes at most {} samples, and the check a third as many others",
                      *call.options.calibration_size));
    }
    mention_unused_keys(call.command, {"calibset_size"}, call.outcome);
  }
  if (call.outcome.parts.empty()) call.outcome.say(fmt::format("{} changes nothing here", feature));
}

void apply_flavor(const OptionCommand& call) {
  if (const std::optional<float> level = call.command.number("optimization_level", -100, 100)) {
    QuantizeOptions& options = call.options.quantize;
    if (options.effort != Effort::kThorough)
      options.effort = *level < 1   ? Effort::kNearest
                       : *level < 2 ? Effort::kCompensated
                                    : Effort::kThorough;
    if (*level < 0) options.equalizes = false;
    constexpr std::array kWays = {"to the nearest", "with compensation",
                                  "in the most thorough way"};
    call.outcome.say(fmt::format("8-bit weights are rounded {}{}",
                                 kWays[static_cast<int>(options.effort)],
                                 *level < 0 ? ", and nothing is equalized" : ""));
  }
  if (const std::optional<float> level = call.command.number("compression_level", 0, 5)) {
    level > 0 ? call.outcome.warn("there are no 4-bit weights, so nothing is compressed")
              : call.outcome.say("nothing is compressed");
  }
  mention_unused_keys(call.command, {"optimization_level", "compression_level"}, call.outcome);
  if (call.outcome.parts.empty()) call.outcome.say("it changes nothing");
}

void apply_optimization(const OptionCommand& call) {
  const std::string feature = call.command.word("feature", 0);
  refuse_misspelling(call.command, feature, {"equalization"});
  refuse_misspelling(call.command, call.command.word("policy"), {"disabled", "enabled"});
  const bool is_disabled = call.command.word("policy") == "disabled";
  if (feature == "equalization") {
    call.options.quantize.equalizes = !is_disabled;
    call.outcome.say(is_disabled ? "nothing is equalized"
                                 : "channels are equalized wherever that helps");
  } else if (call.command.name.starts_with("post") && !is_disabled) {
    call.options.quantize.effort = Effort::kThorough;
    call.outcome.say(fmt::format(
        "in place of {}, which is not run, 8-bit weights are rounded in the most thorough way",
        feature));
  } else {
    call.outcome.say(fmt::format(
        "{} is not run; ranges and rounding are fitted to the samples anyway", feature));
  }
  mention_unused_keys(call.command, {"policy"}, call.outcome);
}

/// The command, with the numbers from its configuration file for the keys that it lacks.
ScriptCommand with_nms_file(const OptionCommand& call) {
  ScriptCommand merged = call.command;
  const std::string name = merged.word("config_path", 0);
  if (name.empty()) return merged;
  std::error_code ignored;
  const bool is_beside = std::filesystem::is_regular_file(call.folder / name, ignored);
  if (!is_beside && !std::filesystem::is_regular_file(name, ignored)) {
    call.outcome.warn(fmt::format("there is no file \"{}\", and the head needs none", name));
    return merged;
  }
  const Json file = Json::parse(
      read_text(is_beside ? call.folder / name : std::filesystem::path(name), "configuration"),
      nullptr, false, true);
  if (!file.is_object())
    throw merged.error(fmt::format("\"{}\" is no JSON object", name),
                       "Mend the file, or leave it out: the head needs none.");
  for (const char* key : {"nms_scores_th", "nms_iou_th", "classes"}) {
    if (file.contains(key) && file[key].is_primitive())
      merged.keywords.try_emplace(key, ScriptValue{to_text(file[key])});
  }
  return merged;
}

void apply_nms(const OptionCommand& call) {
  if (call.head == nullptr || call.head->task() != nullptr) {
    call.outcome.warn("ignored: no detector's head was recognised, so the binary gives tensors");
    return;
  }
  const std::string_view found = call.head->name;
  call.outcome.say(fmt::format("the runtime decodes the {} head, and suppresses", found));
  const ScriptCommand command = with_nms_file(call);
  const std::string family = command.word("meta_arch", 1);
  const auto is_same = [](char a, char b) { return std::tolower(a) == std::tolower(b); };
  if (!family.empty() && !std::ranges::equal(family, found, is_same))
    call.outcome.warn(
        fmt::format("meta_arch says {}, but the model's own structure counts", family));
  const auto take = [&](const char* key, const char* option,
                        std::optional<float> CompileOptions::* threshold) {
    const std::optional<float> value = command.number(key, 0, 1);
    if (!value) return;
    if (!(call.asked.*threshold)) call.options.*threshold = value;
    call.outcome.say(call.asked.*threshold ? fmt::format("{} takes the place of {}", option, key)
                                           : fmt::format("{} {}", option, *value));
  };
  take("nms_scores_th", "--score", &CompileOptions::score);
  take("nms_iou_th", "--iou", &CompileOptions::iou);
  const auto* grid = call.head->cells();
  const std::optional<float> classes = command.number("classes", 0, 1e6F);
  if (grid != nullptr && classes && static_cast<int>(*classes) != grid->classes()) {
    call.outcome.warn(fmt::format("it says {} classes, but the head has {}, and those count",
                                  *classes, grid->classes()));
  }
  mention_unused_keys(command,
                      {"config_path", "meta_arch", "nms_scores_th", "nms_iou_th", "classes"},
                      call.outcome);
}

constexpr auto kOptionCommands =
    std::to_array<std::pair<std::string_view, void (*)(const OptionCommand&)>>(
        {{"normalization", apply_normalization},
         {"input_conversion", apply_input_conversion},
         {"model_optimization_config", apply_config},
         {"model_optimization_flavor", apply_flavor},
         {"pre_quantization_optimization", apply_optimization},
         {"post_quantization_optimization", apply_optimization},
         {"nms_postprocess", apply_nms}});

}  // namespace

void apply_option_command(const OptionCommand& call) {
  for (const auto& [name, apply] : kOptionCommands) {
    if (name == call.command.name) apply(call);
  }
}

std::vector<std::string> list_option_commands() {
  std::vector<std::string> names;
  names.reserve(kOptionCommands.size());
  for (const auto& [name, apply] : kOptionCommands) names.emplace_back(name);
  return names;
}

}  // namespace npu
