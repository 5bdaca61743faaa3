// A model in words and as JSON, for every command that tells of one.
#pragma once

#include <string>

#include "compiler/support/json.h"
#include "runtime/format/model.h"

namespace npu::cli {

Json summarize(const Model& model);

/// Which nodes are on the device and which on the host, and why. `in_full` names every host node.
std::string describe_placement(const Model& model, bool in_full);

std::string describe_head(const Model& model);

/// Its name, type and shape.
std::string describe_port(const Port& port);

}  // namespace npu::cli
