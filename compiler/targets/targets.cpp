#include "compiler/targets/targets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/targets/built_in.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr const char* kStartFromBuiltIn =
    "docs/accelerator.md lists the fields, with those of the built-in targets.";

void check_target_keys(const Json& json, const std::string& file) {
  std::vector<std::string> keys = {"name", "description"};
  for (const accelerator::TargetField& field : accelerator::kTargetFields)
    keys.emplace_back(field.key);
  for (const auto& entry : json.items()) {
    if (std::ranges::count(keys, entry.key()) > 0) continue;
    throw Error(fmt::format(R"(the target "{}" has the field "{}", which means nothing)", file,
                            entry.key()),
                fmt::format("The nearest is \"{}\".", nearest(entry.key(), keys)[0]));
  }
}

accelerator::Target parse_target(const std::string& text, const std::filesystem::path& file) {
  Json json;
  try {
    json = Json::parse(text, nullptr, true, true);
  } catch (const Json::exception& error) {
    throw Error(fmt::format("the target \"{}\" is no JSON object: {}", file.string(),
                            valid_utf8(error.what())),
                kStartFromBuiltIn);
  }
  if (!json.is_object())
    throw Error(fmt::format("the target \"{}\" is no JSON object", file.string()),
                kStartFromBuiltIn);
  check_target_keys(json, file.string());
  const auto fault = [&](std::string_view key) {
    const std::string own(key);
    return json.contains(own)
               ? fmt::format(R"(the target "{}" has {:.40} for "{}")", file.string(),
                             json[own].is_primitive() ? to_text(json[own]) : "a list or an object",
                             key)
               : fmt::format(R"(the target "{}" lacks the field "{}")", file.string(), key);
  };
  if (json.contains("name") && !json["name"].is_string())
    throw Error(fault("name"), "Give a text, or leave it out.");
  accelerator::Target target{json.value("name", file.stem().string())};
  for (const auto& [key, member, least, most] : accelerator::kTargetFields) {
    const auto found = json.find(std::string(key));
    const double number = found != json.end() && found->is_number() ? found->get<double>() : -1;
    if (number < static_cast<double>(least) || number > static_cast<double>(most) ||
        number != std::floor(number)) {
      throw Error(fault(key), fmt::format("Give a whole number from {} to {}.", least, most));
    }
    target.*member = static_cast<std::int64_t>(number);
  }
  return target;
}

}  // namespace

std::vector<accelerator::Target> built_in_targets() {
  std::vector<accelerator::Target> targets;
  for (const char* text : {NPU_BUILT_IN_TARGETS}) targets.push_back(parse_target(text, "built in"));
  return targets;
}

std::vector<std::string> built_in_target_names() {
  const std::vector<accelerator::Target> targets = built_in_targets();
  std::vector<std::string> names(targets.size());
  std::ranges::transform(targets, names.begin(), &accelerator::Target::name);
  return names;
}

accelerator::Target load_target(const std::string& name) {
  for (const accelerator::Target& target : built_in_targets()) {
    if (target.name == name) return target;
  }
  std::error_code ignored;
  if (std::filesystem::exists(name, ignored)) return parse_target(read_text(name, "target"), name);
  throw Error(fmt::format("there is no target \"{}\", and no such file", name),
              fmt::format("Give {}, or the path of a JSON description.",
                          join(built_in_target_names(), ", ")));
}

}  // namespace npu
