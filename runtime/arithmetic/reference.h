// Every layer as plain code. All devices and instruction sets must give these bytes.
//
// The kernels are inline, and are made of simple loops over a row, so that a device may compile
// them again for its own vector instructions.
#pragma once

#include "runtime/arithmetic/element_layers.h"
#include "runtime/arithmetic/reducing_layers.h"
#include "runtime/arithmetic/window_layers.h"

namespace npu {

/// Computes the rows of the layer's output from `first` up to `end`. `shape` is the output's.
inline void compute_rows(const Layer& layer, const Shape& shape, const Memory& memory,
                         Scratch& scratch, std::int64_t first, std::int64_t end) {
  // std::visit would go through a table of functions, which a caller cannot have inlined.
  const auto compute_if = [&]<typename Kind>(const Kind* operation) {
    if (operation == nullptr) return;
    for (std::int64_t index = first; index < end; ++index) {
      compute(*operation, Row{memory, scratch, layer.inputs, layer.output, shape, index});
    }
  };
  [&]<typename... Kinds>(const std::variant<Kinds...>& operation) {
    (compute_if(std::get_if<Kinds>(&operation)), ...);
  }(layer.operation);
}

}  // namespace npu
