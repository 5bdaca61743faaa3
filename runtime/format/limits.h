// How large models and pictures may be. docs/limits.md lists these for users.
#pragma once

#include <cstdint>

namespace npu {

/// Nodes of an ONNX model, with its subgraphs and with its functions inlined.
inline constexpr int kMaxNodes = 100'000;
/// How many subgraphs may lie inside each other.
inline constexpr int kMaxNesting = 16;
/// Messages and strings in one piece of protobuf, each of which takes memory far beyond its bytes.
inline constexpr std::int64_t kMaxParts = std::int64_t{1} << 22;
inline constexpr std::int64_t kMaxDescriptionBytes = std::int64_t{128} << 20;
/// Pixels of a picture or a frame that is run.
inline constexpr std::int64_t kMaxPixels = std::int64_t{1} << 28;

/// The width or height of a picture that a model takes.
inline constexpr int kMaxSide = 16384;
inline constexpr int kMaxRank = 8;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 28;
/// Elements of a row, or inputs to one output of a convolution or a reduction.
inline constexpr int kMaxRun = 1 << 24;
/// A window's size, stride, dilation or padding.
inline constexpr int kMaxWindow = 4096;
inline constexpr int kMaxPieces = 1024;
inline constexpr int kMaxBins = 64;

}  // namespace npu
