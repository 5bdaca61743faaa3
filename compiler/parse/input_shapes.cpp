#include "compiler/parse/graph_passes.h"

#include <algorithm>

#include "runtime/support/error.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// Parses numbers with commas between them, in brackets or not. Returns nothing for other text.
std::optional<Shape> parse_sizes(std::string_view text) {
  Shape sizes;
  for (const std::string& word : split(text, ",x[]() ")) {
    const auto size = parse_number<std::int64_t>(word);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

std::string comma_separated(const Shape& shape) {
  return join(split(to_string(shape), "[], "), ",");
}

bool fits_declared(const Shape& declared, const Shape& given) {
  return std::ranges::equal(declared, given, [](std::int64_t a, std::int64_t b) {
    return b >= 0 && (a < 0 ? b > 0 : a == b);
  });
}

class InputSizer {
 public:
  InputSizer(const ImportedModel& model, const Port& input) : model_(model), input_(input) {}

  [[nodiscard]] Shape check_given(const Shape& typed) const {
    Shape given = typed;
    if (!given.empty() && given[0] == -1) given[0] = 1;
    if (has_rank() ? fits_declared(input_.shape, given)
                   : fits_declared(Shape(given.size(), -1), given)) {
      return given;
    }
    const std::string cause =
        fmt::format("{}, but --input-shape gives {}", declared(), comma_separated(typed));
    if (given.size() >= 3) {
      Shape channels_first = given;
      Shape channels_last = given;
      std::rotate(channels_first.begin() + 1, channels_first.end() - 1, channels_first.end());
      std::rotate(channels_last.begin() + 1, channels_last.begin() + 2, channels_last.end());
      if (fits_declared(input_.shape, channels_first)) {
        throw Error(cause, "That looks like channels last. Try " + option(channels_first));
      }
      if (fits_declared(input_.shape, channels_last)) {
        throw Error(cause, "That looks like channels first. Try " + option(channels_last));
      }
    }
    if (has_rank() && std::ranges::count(input_.shape, -1) == 0) {
      throw FixedSizeError(
          {cause,
           "Its size was fixed when it was exported. Leave --input-shape out, or export the "
           "model at the new size."},
          given);
    }
    throw Error(cause, "Give a size above 0 for every axis, as in " + option(example()));
  }

  /// The declared shape, with a batch of 1 and the metadata's size. Nothing if a size stays open.
  [[nodiscard]] std::optional<Shape> find_default() const {
    Shape shape = input_.shape;
    if (!shape.empty() && shape[0] < 0) shape[0] = 1;
    const auto stored = model_.graph.metadata.find("imgsz");
    if (stored != model_.graph.metadata.end() && shape.size() == 4 &&
        std::ranges::count(shape, -1) == 2) {
      const Shape size = parse_sizes(stored->second).value_or(Shape{});
      if (!size.empty() && size.size() <= 2) {
        *std::ranges::find(shape, -1) = size.front();
        *std::find(shape.begin() + 2, shape.end(), -1) = size.back();
      }
    }
    return has_rank() && fits_declared(input_.shape, shape) ? std::optional(shape) : std::nullopt;
  }

  [[nodiscard]] std::string declared() const {
    if (!has_rank()) return fmt::format("input \"{}\" has no stated shape", input_.name);
    return fmt::format("input \"{}\" has the shape [{}]", input_.name,
                       join(model_.declared_sizes.at(input_.name), ", "));
  }

  [[nodiscard]] std::string option(const Shape& shape) const {
    return fmt::format("--input-shape {}{}",
                       model_.graph.inputs.size() > 1 ? input_.name + "=" : "",
                       comma_separated(shape));
  }

  [[nodiscard]] Shape example() const {
    Shape shape = has_rank() ? input_.shape : Shape(4, -1);
    Shape usual(shape.size(), 128);
    if (shape.size() == 4)
      usual = shape[3] == 1 || shape[3] == 3 ? Shape{1, 480, 640, 3} : Shape{1, 3, 480, 640};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0) shape[axis] = axis == 0 ? 1 : usual[axis];
    }
    return shape;
  }

 private:
  [[nodiscard]] bool has_rank() const { return model_.declared_sizes.contains(input_.name); }

  const ImportedModel& model_;
  const Port& input_;
};

/// A shape with no name is for the only input, or else for the only one that needs it.
std::string find_nameless_target(const ImportedModel& model, const std::string& shape) {
  std::vector<std::string> open;
  for (const Port& input : model.graph.inputs) {
    if (model.graph.inputs.size() == 1 || !InputSizer(model, input).find_default()) {
      open.push_back(input.name);
    }
  }
  if (open.size() == 1) return open[0];
  throw Error(fmt::format("--input-shape {} does not say which input it is for", shape),
              fmt::format("Write --input-shape NAME={}. The inputs are: {}", shape,
                          join(names_of(model.graph.inputs), ", ")));
}

std::map<std::string, Shape> assign_shapes(const ImportedModel& model,
                                           const std::vector<std::string>& shapes) {
  const std::vector<std::string> inputs = names_of(model.graph.inputs);
  std::map<std::string, Shape> assigned;
  for (const std::string& shape : shapes) {
    const std::size_t equals = shape.rfind('=');
    const std::optional<Shape> sizes = parse_sizes(shape.substr(equals + 1));
    if (!sizes) {
      throw Error(fmt::format("--input-shape {} is not a list of whole numbers", shape),
                  "Write it as --input-shape 1,3,480,640 or --input-shape NAME=1,3,480,640");
    }
    const std::string name =
        equals == std::string::npos ? find_nameless_target(model, shape) : shape.substr(0, equals);
    if (std::ranges::count(inputs, name) == 0) {
      throw Error(fmt::format("--input-shape names \"{}\", but the model has no such input", name),
                  fmt::format("The inputs are: {}", join(inputs, ", ")));
    }
    assigned[name] = *sizes;
  }
  return assigned;
}

}  // namespace

bool names_input(const std::vector<std::string>& shapes, const std::string& name) {
  return std::ranges::any_of(shapes,
                             [&](const auto& shape) { return shape.starts_with(name + "="); });
}

void fix_input_shapes(ImportedModel& model, const std::vector<std::string>& shapes,
                      Reporter& reporter) {
  const std::map<std::string, Shape> given = assign_shapes(model, shapes);
  std::vector<std::string> causes;
  std::vector<std::string> options;
  for (Port& input : model.graph.inputs) {
    const InputSizer sizer(model, input);
    if (given.contains(input.name)) {
      input.shape = sizer.check_given(given.at(input.name));
    } else if (const std::optional<Shape> shape = sizer.find_default()) {
      if (*shape != input.shape) {
        reporter.inform(fmt::format("{}, taken as {}", sizer.declared(), to_string(*shape)));
      }
      input.shape = *shape;
    } else if (!model.blockers.contains(input.name)) {
      causes.push_back(sizer.declared());
      options.push_back(sizer.option(sizer.example()));
      continue;
    }
    check_tensor_size(input.name, input.shape);
    model.graph.values[input.name] = {working_type(input.type), input.shape};
  }
  if (causes.empty()) return;
  throw Error(join(causes, ", and ") + ", and a binary needs fixed sizes",
              "Give the sizes that you will use, as in " + join(options, " "));
}

}  // namespace npu
