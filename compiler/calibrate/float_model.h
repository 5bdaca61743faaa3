#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/data/samples.h"

namespace npu {

/// Sees a value in place, and returns whether to pass a copy of it on.
using InspectValue =
    std::function<bool(int sample, const std::string& name, const ArrayView& value)>;

/// Runs the float graph on each sample, several at a time, and shows `use` the values of the given
/// names. It gets the sample's index, and may be called from several threads at once.
void run_float_model(const Graph& graph, const std::vector<std::string>& names,
                     const std::vector<Sample>& samples, std::string_view stage,
                     const Workers& workers,
                     const std::function<void(int sample, NamedArrays& values)>& use,
                     const InspectValue& inspect = {});

}  // namespace npu
