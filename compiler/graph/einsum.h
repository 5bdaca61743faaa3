// The equation of an Einsum node.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"

namespace npu {

/// Each axis has a letter, and those of an ellipsis have digits.
struct Einsum {
  std::vector<std::string> inputs;
  std::string output;
  std::map<char, std::int64_t> sizes;
  /// Whether no input repeats a letter, and none is broadcast.
  bool is_plain = true;

  /// Nothing where the equation is wrong, or a shape is not known.
  static std::optional<Einsum> read(const Graph& graph, const Node& node);

  /// The letters that are still needed when the inputs up to this one have been multiplied.
  [[nodiscard]] std::string needed_after(std::size_t input) const;
  [[nodiscard]] Shape shape_of(const std::string& letters) const;
  /// When the inputs are multiplied from the left.
  [[nodiscard]] std::int64_t count_macs() const;
};

/// Those of the letters that are, or are not, among the others.
std::string letters_in(std::string letters, const std::string& others);
std::string letters_not_in(std::string letters, const std::string& others);

}  // namespace npu
