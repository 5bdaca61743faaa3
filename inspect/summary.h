// A model in words and as JSON, for every command that tells of one.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "runtime/format/model.h"

namespace npu {

nlohmann::ordered_json summarize(const Model& model);
nlohmann::ordered_json summarize(const Preprocessing& steps);

/// Which nodes are on the device and which on the host, and why. `in_full` names every host node.
std::string describe_placement(const Model& model, bool in_full);

std::string describe_head(const Model& model);

/// A port's name, type and shape.
std::string describe_port(const Port& port);

/// As "640×640 rgb, letterbox, (pixel - 0) / 255".
std::string describe(const Preprocessing& steps);

/// The words of --color and --resize, in the order of their enumerations.
const std::vector<std::string>& color_names();
const std::vector<std::string>& resize_names();

/// What reuse between frames the binary allows, and the memory that it takes.
std::string describe_reuse(const Model& model);

}  // namespace npu
