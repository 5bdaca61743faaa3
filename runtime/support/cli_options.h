// Kinds of command-line option that CLI11 lacks.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <optional>

namespace npu {

/// Unlike CLI::Range, this refuses "nan".
inline void add_fraction(CLI::App& app, const std::string& name, std::optional<float>& target,
                         const std::string& help) {
  const auto take = [&target, name](float value) {
    if (!(value >= 0 && value <= 1)) throw CLI::ValidationError(name, "give a number from 0 to 1");
    target = value;
  };
  app.add_option_function<float>(name, take, help);
}

inline CLI::Option* add_path(CLI::App& app, const std::string& name, std::filesystem::path& target,
                             const std::string& help, bool is_required = false) {
  return app
      .add_option_function<std::string>(
          name, [&target](const std::string& path) { target = path; }, help)
      ->type_name("PATH")
      ->required(is_required);
}

}  // namespace npu
