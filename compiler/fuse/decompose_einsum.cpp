#include "compiler/fuse/decomposer.h"
#include "compiler/graph/einsum.h"

namespace npu {
namespace {

struct Operand {
  std::string name;
  std::string letters;
};

/// The value with its axes in the order of `letters`, summed over those that are not among them.
std::string arrange(Decomposer& out, const Einsum& einsum, Operand operand,
                    const std::string& letters) {
  Shape summed;
  for (const char letter : letters_not_in(operand.letters, letters))
    summed.push_back(static_cast<std::int64_t>(operand.letters.find(letter)));
  if (!summed.empty()) {
    operand.letters = letters_in(operand.letters, letters);
    operand.name = out.reshape(out.reduce("ReduceSum", operand.name, summed),
                               einsum.shape_of(operand.letters));
  }
  Order order;
  for (const char letter : letters) order.push_back(static_cast<int>(operand.letters.find(letter)));
  return out.transpose(operand.name, order);
}

Operand multiply(Decomposer& out, const Einsum& einsum, Operand left, Operand right,
                 const std::string& needed) {
  // A constant matrix on the right becomes a convolution's weights.
  if (out.graph.constant(left.name) != nullptr) std::swap(left, right);
  const std::string shared = letters_in(left.letters, right.letters);
  const std::string batch = letters_in(shared, needed);
  const std::string summed = letters_not_in(shared, needed);
  const std::string rows = letters_in(letters_not_in(left.letters, shared), needed);
  const std::string columns = letters_in(letters_not_in(right.letters, shared), needed);
  const auto matrices = [&](const std::string& first, const std::string& second) {
    Shape shape = {count_elements(einsum.shape_of(first)), count_elements(einsum.shape_of(second))};
    if (!batch.empty()) shape.insert(shape.begin(), count_elements(einsum.shape_of(batch)));
    return shape;
  };
  const std::string first =
      out.reshape(arrange(out, einsum, left, batch + rows + summed), matrices(rows, summed));
  // The device takes both sides with the summed axis last, so this transposition costs nothing.
  const std::string second = out.transpose(
      out.reshape(arrange(out, einsum, right, batch + columns + summed), matrices(columns, summed)),
      batch.empty() ? Order{1, 0} : Order{0, 2, 1});
  const std::string product = out.add("MatMul", {first, second}, matrices(rows, columns));
  const std::string letters = batch + rows + columns;
  return {out.reshape(product, einsum.shape_of(letters)), letters};
}

}  // namespace

bool decompose_einsum(Decomposer& out) {
  const std::optional<Einsum> einsum = Einsum::read(out.graph, out.node);
  if (!einsum || !einsum->is_plain || std::ranges::any_of(einsum->inputs, &std::string::empty))
    return false;
  Operand result{out.node.inputs[0], einsum->inputs[0]};
  for (std::size_t i = 1; i < einsum->inputs.size(); ++i)
    result = multiply(out, *einsum, result, {out.node.inputs[i], einsum->inputs[i]},
                      einsum->needed_after(i));
  const std::string arranged = arrange(out, *einsum, result, einsum->output);
  if (arranged == out.node.inputs[0]) out.add("Identity", {arranged});
  return true;
}

}  // namespace npu
