#include "compiler/fuse/builder.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "runtime/format/validate.h"

namespace npu {
namespace {

/// The most pieces that a convolution reads in place. Each costs it a little in every tile.
constexpr std::size_t kMaxJoined = 16;

/// The pieces' views in order, or none unless they join along the last axis and are dense there.
std::vector<View> as_joined(Concatenation concatenation) {
  std::ranges::sort(concatenation.pieces, {},
                    [](const Concatenation::Piece& piece) { return piece.start.back(); });
  std::vector<View> views;
  for (const auto& [start, view] : concatenation.pieces) {
    if (view.rows() * concatenation.shape.back() != count_elements(concatenation.shape) ||
        !view.axes.back().is_contiguous()) {
      return {};
    }
    views.push_back(view);
  }
  return views;
}

}  // namespace

Shape Builder::shape(const std::string& name) const {
  const Shape* shape = graph.shape(name);
  require_for_device(graph.type(name).has_value(), "it works on sequences or on rare types");
  require_for_device(shape != nullptr, "its shapes depend on the data");
  require_for_device(graph.type(name) == ElementType::kFloat32, "it does not work on floats");
  require_for_device(std::ssize(*shape) <= kMaxRank, "it has more than 8 axes");
  require_for_device(count_elements(*shape) > 0, "a tensor of it is empty");
  require_for_device(count_elements(*shape) <= kMaxElements, "it has more than 2^28 elements");
  return shape->empty() ? Shape{1} : *shape;
}

std::vector<float> Builder::floats(const std::string& name) const {
  require_for_device(graph.constant(name) != nullptr, "its weights are computed from the input");
  require_for_device(graph.type(name) == ElementType::kFloat32, "it does not work on floats");
  std::vector<float> values = to_floats(*graph.constant(name));
  require_for_device(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
                     "it has a constant that is not finite");
  return values;
}

Shape Builder::integers(const Node& node, const std::string& attribute, std::size_t input) const {
  std::optional<Shape> values = graph.integers(node, attribute, input);
  if (!values) throw Unsupported("its " + attribute + " are computed from the input");
  return *values;
}

int Builder::add_tensor(const std::string& name, const Shape& shape) {
  require_for_device(count_elements(shape) <= kMaxElements, "it has more than 2^28 elements");
  network_.model.tensors.push_back({name, shape});
  network_.tensors.emplace_back();
  return static_cast<int>(network_.tensors.size()) - 1;
}

View Builder::upload(const std::string& name, const Shape& shape, const Order& order,
                     int index_limit) {
  View view = laid_out(add_tensor(name, permuted(shape, order)), shape, order);
  network_.model.tensors[view.tensor].value = view;
  network_.model.segments.back().uploads.push_back({name, view, index_limit});
  return view;
}

View Builder::indices(const std::string& name, int rows) {
  View view = upload(name, {count_elements(*graph.shape(name))}, {0}, rows);
  plan(view.tensor).kind = TensorPlan::Kind::kIndices;
  return view;
}

View Builder::constant(const std::string& name, const std::vector<float>& values,
                       const Shape& shape, const Order& order) {
  View view = laid_out(add_tensor(name, permuted(shape, order)), shape, order);
  plan(view.tensor).kind = TensorPlan::Kind::kConstant;
  plan(view.tensor).values = reordered(values, shape, order);
  return view;
}

/// The axis order of an uploaded value. The picture input keeps the preprocessor's layout.
Order Builder::upload_order(const std::string& name, std::size_t rank,
                            const Order& preferred) const {
  const std::optional<Preprocessing>& picture = network_.model.preprocessing;
  Order order = identity_order(rank);
  if (!picture || name != graph.inputs[0].name) return preferred.size() == rank ? preferred : order;
  if (!picture->channels_last) std::rotate(order.end() - 3, order.end() - 2, order.end());
  return order;
}

Concatenation Builder::concatenation(const std::string& name, const Order& preferred) {
  if (values_.contains(name)) return values_.at(name);
  const Shape sizes = shape(name);
  const Order order = upload_order(name, sizes.size(), preferred);
  if (graph.constant(name) != nullptr) return whole(constant(name, floats(name), sizes, order));
  return values_[name] = whole(upload(name, sizes, order, 0));
}

void Builder::convert(const std::string& source, const std::string& name) {
  const Shape sizes = shape(name);
  const View view = upload(source, sizes, upload_order(source, sizes.size(), {}), 0);
  network_.model.tensors[view.tensor].name = name;
  define(name, whole(view));
}

void Builder::define(const std::string& name, const Concatenation& concatenation) {
  require_for_device(concatenation.shape == shape(name), "its output has an unexpected shape");
  require_for_device(std::ssize(concatenation.pieces) <= kMaxPieces,
                     "it joins more than 1024 pieces");
  values_[name] = concatenation;
}

Order Builder::order_of(const std::string& name) {
  if (graph.constant(name) != nullptr) return identity_order(shape(name).size());
  const Concatenation value = concatenation(name);
  return memory_order(std::ranges::max(value.pieces, {}, [](const Concatenation::Piece& piece) {
                        return count_elements(piece.view.shape());
                      }).view);
}

/// Zero is exact at any scale, so a constant for zero padding does not count as a source.
void Builder::share_scale_if_one_source(int tensor, const std::vector<View>& views) {
  std::set<int> sources;
  for (const View& view : views) {
    const TensorPlan& source = plan(view.tensor);
    if (source.kind == TensorPlan::Kind::kConstant && source.values == std::vector{0.0F}) continue;
    sources.insert(network_.scale_owner(view.tensor));
  }
  if (sources.size() == 1) share_scale(tensor, *sources.begin());
}

void Builder::share_scale(int tensor, int source) {
  plan(tensor).source = network_.scale_owner(source);
  plan(tensor).kind = TensorPlan::Kind::kShared;
}

int Builder::copy(const std::string& name, const Concatenation& source) {
  require_for_device(std::ssize(source.pieces) <= kMaxPieces, "it joins more than 1024 pieces");
  Rearrange rearrange;
  std::vector<View> inputs;
  for (const auto& [start, view] : source.pieces) {
    rearrange.starts.push_back(start);
    inputs.push_back(view);
  }
  const int tensor = add_layer(name, inputs, rearrange, source.shape).tensor;
  share_scale_if_one_source(tensor, inputs);
  // A value has one scale, in however many orders it is copied.
  if (plan(tensor).kind == TensorPlan::Kind::kMeasured) {
    const auto [first, is_new] = requantized_.try_emplace(name, tensor);
    if (!is_new) share_scale(tensor, first->second);
  }
  return tensor;
}

View Builder::dense_copy(const std::string& name, const Order& order) {
  const auto made = copies_.find({name, order});
  if (made != copies_.end()) return made->second;
  const int tensor = copy(name, permuted(concatenation(name, order), order));
  const View view = laid_out(tensor, shape(name), order);
  network_.model.tensors[tensor].value = view;
  return copies_[{name, order}] = view;
}

View Builder::operand(const std::string& name, const Order& order, const Shape& shape) {
  const Concatenation source = permuted(concatenation(name, order), order);
  if (source.pieces.size() == 1) {
    if (const std::optional<View> view = reshaped(source.pieces[0].view, shape)) return *view;
  }
  return dense_view(dense_copy(name, order).tensor, shape);
}

std::vector<View> Builder::joined_operands(const std::string& name, const Order& order,
                                           const Shape& shape) {
  const std::optional<Concatenation> source =
      reshaped(permuted(concatenation(name, order), order), shape);
  std::vector<View> views = source ? as_joined(*source) : std::vector<View>{};
  if (!views.empty() && views.size() <= kMaxJoined) return views;
  return {dense_view(dense_copy(name, order).tensor, shape)};
}

View Builder::contiguous_operand(const std::string& name, const Order& order, const Shape& shape) {
  const std::vector<View> views = joined_operands(name, order, shape);
  return views.size() == 1 ? views[0] : dense_view(dense_copy(name, order).tensor, shape);
}

View Builder::add_layer(const std::string& name, const std::vector<View>& inputs,
                        Operation operation, const Shape& shape, LayerPlan plan) {
  const auto is_too_long = [](const View& view) { return view.channels() > kMaxRun; };
  require_for_device(std::ranges::none_of(inputs, is_too_long),
                     "it has a row of more than 2^24 values");
  const int tensor = add_tensor(name, shape);
  network_.model.layers.push_back({node_names_, inputs, tensor, std::move(operation)});
  network_.layers.push_back(std::move(plan));
  ++network_.model.segments.back().layers;
  return dense_view(tensor, shape);
}

void Builder::set_result(const std::string& name, const View& view) {
  define(name, whole(view));
  network_.model.tensors[view.tensor].value = view;
}

void Builder::set_result(const std::string& name, int tensor, const Order& order,
                         const Shape& shape) {
  const std::optional<View> view = reshaped(laid_out(tensor, shape, order), this->shape(name));
  if (!view) throw Unsupported("its output has an unexpected shape");
  set_result(name, *view);
}

}  // namespace npu
