#include <cstdlib>
#include <fstream>

#include "cli/commands.h"
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/devices/cuda/loader.h"
#include "runtime/format/binary.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu::cli {
namespace {

std::string find_processor_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("model name") || line.starts_with("Model")) {
      return std::string(trim(line.substr(line.find(':') + 1)));
    }
  }
  return "unknown";
}

/// Looks where GStreamer would, without linking npu to GStreamer.
std::optional<std::string> find_plugin() {
  const char* variable =
      std::getenv("GST_PLUGIN_PATH");  // NOLINT(concurrency-mt-unsafe): we never set it
  std::vector<std::string> folders = split(variable == nullptr ? "" : variable, ":");
  folders.emplace_back(NPU_PLUGIN_FOLDER);
  for (const std::string& folder : folders) {
    const std::filesystem::path path = std::filesystem::path(folder) / "libgstnpu.so";
    std::error_code ignored;
    if (std::filesystem::exists(path, ignored)) return path.string();
  }
  return std::nullopt;
}

/// Most machines have no GPU, so the lack of one is no problem.
Json examine_cuda() {
  try {
    return {{"gpu", cuda::describe_gpu()}, {"reason", nullptr}};
  } catch (const Error& error) {
    return {{"gpu", nullptr}, {"reason", fmt::format("{}. {}", error.what(), error.advice())}};
  }
}

}  // namespace

ExitStatus doctor_command(const RunArguments& /*arguments*/, Console& console) {
  std::vector<std::string> problems;
  const auto attempt = [&](const auto& ask) -> Json {
    try {
      return ask();
    } catch (const Error& error) {
      problems.push_back(fmt::format("{}. {}", error.what(), error.advice()));
      return nullptr;
    }
  };
  std::vector<std::string> sets;
  for (const cpu::InstructionSet* set : cpu::instruction_sets()) {
    if (set->is_supported()) sets.emplace_back(set->name);
  }
  const std::optional<std::string> plugin = find_plugin();
  if (!plugin) {
    problems.emplace_back(
        "the GStreamer plugin was not found. Install it (the package gstreamer1.0-npu), or run "
        "inside `meson devenv -C build`.");
  }
  const Json cuda = examine_cuda();
  std::vector<std::string> devices = device_names();
  if (cuda["gpu"].is_null()) std::erase(devices, "cuda");
  const Json onnxruntime = attempt(onnx_runtime_version);
  // Without the compiler, only a binary with host nodes needs it, and says so itself.
  if (onnxruntime.is_null() && !has_compiler()) problems.pop_back();
  Json json = {{"version", version()},
               {"format_version", kFormatVersion},
               {"devices", devices},
               {"cuda", cuda},
               {"processor", find_processor_name()},
               {"threads", available_processors()},
               {"instruction_sets", sets},
               {"isa", attempt([] { return cpu::choose_instruction_set().name; })},
               {"onnxruntime", onnxruntime},
               {"compiler", has_compiler()},
               {"plugin", or_null(plugin)}};
  json["problems"] = problems;
  if (console.json) {
    console.print(to_text(json));
    return kDone;
  }
  const auto shown = [&](const char* key) {
    return json[key].is_null() ? "missing" : json[key].get<std::string>();
  };
  console.print(fmt::format("gst-npu {}, which reads binaries up to format version {}", version(),
                            kFormatVersion));
  console.print("devices: " + join(devices, ", "));
  console.print(cuda["gpu"].is_null()
                    ? "no cuda device: " + cuda["reason"].get<std::string>()
                    : fmt::format("cuda: {}. It is unverified on a real GPU, so auto chooses cpu.",
                                  cuda["gpu"].get<std::string>()));
  console.print(
      fmt::format("processor: {}, {} threads", shown("processor"), available_processors()));
  console.print(fmt::format("instruction sets: {}; in use: {}", join(sets, ", "), shown("isa")));
  console.print(has_compiler() ? "compiler: included" : "compiler: none, in a camera's build");
  console.print("ONNX Runtime, for compiling and for host nodes: " + shown("onnxruntime"));
  console.print("GStreamer plugin: " + shown("plugin"));
  for (const std::string& problem : problems) console.print("problem: " + problem);
  return kDone;
}

}  // namespace npu::cli
