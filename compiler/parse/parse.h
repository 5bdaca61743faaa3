// From an ONNX file to a clean float graph whose shapes are fixed wherever they can be.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/support/workers.h"
#include "runtime/support/error.h"

namespace npu {

struct ParseOptions {
  /// The model, where it has been read already. Its path then only names it, and its folder.
  std::shared_ptr<const std::string> content;
  bool has_folder = true;                 ///< Otherwise the model can have no external weights.
  std::vector<std::string> input_shapes;  ///< Each as "[NAME=]1,3,480,640".
  std::vector<std::string> start_nodes;
  std::vector<std::string> end_nodes;
};

/// Is thrown where an input's sizes are fixed, and others were asked for.
struct FixedSizeError : Error {
  FixedSizeError(const Error& error, Shape shape) : Error(error), wanted(std::move(shape)) {}

  Shape wanted;
};

/// The files in which a model keeps external weights.
std::vector<std::filesystem::path> list_weight_files(const std::filesystem::path& path,
                                                     const std::string* content = nullptr);

Graph parse(const std::filesystem::path& path, ParseOptions options, const Workers& workers);

}  // namespace npu
