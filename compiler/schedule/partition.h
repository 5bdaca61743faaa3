// Where the layers are cut into contexts.
#pragma once

#include "compiler/schedule/tiling.h"

namespace npu::accelerator {

/// With this bound on a context's layers, the search takes a time that is linear in the model's.
inline constexpr int kMostLayersInContext = 128;

struct ContextChoice {
  static constexpr int kTiled = 0;
  static constexpr int kWhole = 1;

  int first = 0;
  int end = 0;
  int bands = kWhole;  ///< kTiled, kWhole, or the number of bands.
  Estimate estimate{};
};

/// The contexts for the layers from `first` to `end` whose estimated times have the least sum, by
/// dynamic programming over the cuts. Each takes at most `capacity` bytes, or is one layer with its
/// tiling.
std::vector<ContextChoice> partition_layers(const Geometry& geometry,
                                            const std::vector<Tiling>& tilings, int first, int end,
                                            std::int64_t capacity);

/// Why two contexts that follow each other are not one.
std::string explain_cut(const Geometry& geometry, const ContextChoice& before,
                        const ContextChoice& after);

}  // namespace npu::accelerator
