// Models for the unit tests, made without the compiler.
#pragma once

#include "runtime/format/model.h"
#include "runtime/heads/results.h"

namespace npu::test {

inline constexpr int kToySide = 64;
inline constexpr int kToyCell = 8;

/// A detector of 64×64 pixels with the classes "red" and "blue". It gives each 8×8 cell that has
/// that colour a box that is the cell itself, with a score near 0.95.
Model toy_detector();

/// A chain of layers of every kind, with odd shapes, uneven views and extreme numbers. Each tensor
/// is an output. Its one input is called "x".
Model random_model(int seed);
/// The same with channels in sixteens, as real models have them.
Model aligned_random_model(int seed);
/// The same with maps of thousands of pixels in a few channels, and with a grid sample.
Model large_random_model(int seed);
/// A depthwise and a dense 3×3 convolution, with enough pixels and channels for their own kernels.
Model random_3x3_model(int seed, bool is_large = false);
/// One depthwise 3×3 convolution of stride 1 or 2, in which neighbouring windows overlap.
Model random_depthwise_model(int seed);
/// Convolutions of every kind that branch and join before a head of cells. Each tensor is an
/// output.
Model random_detector(int seed);

/// Spread over the whole range of the input's tensor, with many values at its ends.
NamedArrays random_input(const Model& model, int seed);

/// The bytes of all result tensors.
std::vector<std::uint8_t> list_bytes(const Results& results);

/// Makes the checksum of a changed binary right again.
void mend_checksum(std::string& file);

}  // namespace npu::test
