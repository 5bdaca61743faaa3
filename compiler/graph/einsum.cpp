#include "compiler/graph/einsum.h"

#include <algorithm>
#include <cctype>
#include <ranges>

namespace npu {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kEllipsisAxes = "0123456789";

/// Returns whether the term has as many letters as `rank`, with its ellipsis spelled out.
bool spell_out(std::string& term, std::size_t rank) {
  if (const std::size_t place = term.find(kEllipsis); place != std::string::npos) {
    const std::size_t count = rank + kEllipsis.size() - term.size();
    if (count > kEllipsisAxes.size()) return false;
    term.replace(place, kEllipsis.size(), kEllipsisAxes.substr(kEllipsisAxes.size() - count));
  }
  return term.size() == rank;
}

}  // namespace

std::string letters_in(std::string letters, const std::string& others) {
  std::erase_if(letters, [&](char letter) { return others.find(letter) == std::string::npos; });
  return letters;
}

std::string letters_not_in(std::string letters, const std::string& others) {
  std::erase_if(letters, [&](char letter) { return others.find(letter) != std::string::npos; });
  return letters;
}

std::optional<Einsum> Einsum::read(const Graph& graph, const Node& node) {
  std::string equation = node.text("equation", "");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow);
  Einsum einsum;
  for (const auto term : std::views::split(left, ','))
    einsum.inputs.emplace_back(term.begin(), term.end());
  const Shape* result = graph.shape(node.outputs[0]);
  if (einsum.inputs.size() != node.inputs.size() || result == nullptr) return std::nullopt;
  std::string all;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const Shape* shape = graph.shape(node.inputs[i]);
    std::string& term = einsum.inputs[i];
    if (shape == nullptr || !spell_out(term, shape->size())) return std::nullopt;
    for (std::size_t axis = 0; axis < term.size(); ++axis) {
      std::int64_t& size = einsum.sizes.try_emplace(term[axis], (*shape)[axis]).first->second;
      einsum.is_plain = einsum.is_plain && size == (*shape)[axis] && term.find(term[axis]) == axis;
      size = std::max(size, (*shape)[axis]);
    }
    all += term;
  }
  if (arrow != std::string::npos) einsum.output = equation.substr(arrow + 2);
  for (const auto& [letter, size] : einsum.sizes) {
    if (arrow == std::string::npos &&
        (std::isdigit(letter) != 0 || std::ranges::count(all, letter) == 1))
      einsum.output += letter;
  }
  const bool fits = spell_out(einsum.output, result->size()) &&
                    letters_not_in(einsum.output, all).empty() &&
                    einsum.shape_of(einsum.output) == *result;
  return fits ? std::optional(einsum) : std::nullopt;
}

std::string Einsum::needed_after(std::size_t input) const {
  std::string letters = output;
  for (std::size_t i = input + 1; i < inputs.size(); ++i) letters += inputs[i];
  return letters;
}

Shape Einsum::shape_of(const std::string& letters) const {
  Shape shape;
  for (const char letter : letters) shape.push_back(sizes.at(letter));
  return shape;
}

std::int64_t Einsum::count_macs() const {
  std::int64_t macs = 0;
  std::string letters = inputs[0];
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    // What only one side has, and nothing needs, is summed beforehand.
    const std::string kept = needed_after(i) + letters_in(letters, inputs[i]);
    letters += letters_not_in(inputs[i], letters);
    letters = letters_in(letters, kept);
    std::int64_t product = 1;
    for (const auto& [letter, size] : sizes)
      product *= letters.find(letter) != std::string::npos ? size : 1;
    macs += product;
    letters = letters_in(letters, needed_after(i));
  }
  return macs;
}

}  // namespace npu
