#pragma once

#include <functional>
#include <memory>

#include "compiler/data/samples.h"
#include "runtime/session/session.h"

namespace npu {

using UseResults = std::function<void(int sample, const Results& results)>;
using ObserveTensor = std::function<void(int sample, int tensor, const Memory& memory)>;

/// Runs the integer model on each sample, several at a time. The functions get the sample's index,
/// may be called from several threads at once, and may be empty.
void run_device_model(const std::shared_ptr<const Model>& model, const std::vector<Sample>& samples,
                      std::string_view stage, const Workers& workers, const UseResults& use,
                      const ObserveTensor& observe = {});

/// As many workers as the memory allows, if each has a session of this model.
Workers workers_for_sessions(const Model& model, const Workers& workers);

}  // namespace npu
