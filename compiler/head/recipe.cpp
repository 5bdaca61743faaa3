#include "compiler/head/recipe.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "compiler/head/families.h"
#include "inspect/recipe.h"
#include "runtime/format/limits.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

constexpr const char* kSeeManual =
    "docs/heads.md lists the fields, and `npu inspect --json` shows a recipe as \"head_recipe\".";
constexpr int kMostAnchors = 64;
constexpr float kFarthest = 1e6F;

/// Reads the fields of a JSON object, and refuses those that nothing has asked for.
class Fields {
 public:
  Fields(const Json& json, const std::string& source) : json_(json), source_(source) {
    if (!json.is_object())
      throw fault(fmt::format("has {:.40} in place of an object", to_text(json)));
  }

  [[nodiscard]] Error fault(const std::string& complaint,
                            const std::string& advice = kSeeManual) const {
    return {fmt::format("the head \"{}\" {}", source_, complaint), advice};
  }

  /// Null where the field is left out.
  const Json* find(const std::string& key) {
    asked_.push_back(key);
    return json_.contains(key) && !json_[key].is_null() ? &json_[key] : nullptr;
  }

  [[nodiscard]] Error wrong(const std::string& key, const std::string& wanted) const {
    return fault(fmt::format(R"(has {:.60} as its "{}")", to_text(json_.value(key, Json())), key),
                 fmt::format("Give {}.", wanted));
  }

  template <typename Number>
  [[nodiscard]] Number to_number(const std::string& key, const Json& json, Number least,
                                 Number most) const {
    const double value = json.is_number() ? json.get<double>() : NAN;
    constexpr bool kIsWhole = std::is_integral_v<Number>;
    if (value >= least && value <= most && (!kIsWhole || value == std::round(value)))
      return static_cast<Number>(value);
    throw wrong(
        key, fmt::format("{} from {} to {}", kIsWhole ? "whole numbers" : "numbers", least, most));
  }

  /// Returns whether the field is there.
  template <typename Number>
  bool number(const std::string& key, Number& value, std::type_identity_t<Number> least,
              std::type_identity_t<Number> most) {
    const Json* json = find(key);
    if (json != nullptr) value = to_number(key, *json, least, most);
    return json != nullptr;
  }

  /// Takes one number too.
  std::vector<float> numbers(const std::string& key) {
    std::vector<float> values;
    if (const Json* json = find(key)) {
      for (const Json& each : *json) values.push_back(to_number(key, each, -kFarthest, kFarthest));
    }
    return values;
  }

  std::optional<bool> flag(const std::string& key) {
    const Json* json = find(key);
    if (json != nullptr && !json->is_boolean()) throw wrong(key, "true or false");
    return json != nullptr ? std::optional(json->get<bool>()) : std::nullopt;
  }

  [[nodiscard]] std::vector<std::string> to_strings(const std::string& key,
                                                    const Json& json) const {
    if (!std::all_of(json.begin(), json.end(), [](const Json& each) { return each.is_string(); }))
      throw wrong(key, "text in double quotes");
    return {json.begin(), json.end()};
  }

  /// Takes one string too.
  std::vector<std::string> strings(const std::string& key) {
    const Json* json = find(key);
    return json != nullptr ? to_strings(key, *json) : std::vector<std::string>();
  }

  /// One of the words, as the enumerator of its index.
  template <typename Kind>
  std::optional<Kind> word(const std::string& key, const auto& words) {
    const std::vector<std::string> given = strings(key);
    if (given.empty()) return std::nullopt;
    const auto found = std::ranges::find(words, given[0]);
    if (found == words.end()) throw wrong(key, fmt::format("one of {}", fmt::join(words, ", ")));
    return static_cast<Kind>(found - words.begin());
  }

  /// Calls `read` with the fields of an inner object. Returns whether that is there.
  bool object(const std::string& key, const auto& read) {
    const Json* json = find(key);
    if (json == nullptr) return false;
    Fields inner(*json, source_);
    read(inner);
    inner.refuse_others();
    return true;
  }

  void refuse_others() const {
    for (const auto& entry : json_.items()) {
      if (std::ranges::count(asked_, entry.key()) > 0) continue;
      throw fault(
          fmt::format(R"(has the field "{:.60}", which means nothing there)", entry.key()),
          fmt::format("The nearest is \"{}\".", nearest(entry.key().substr(0, 60), asked_)[0]));
    }
  }

 private:
  const Json& json_;
  const std::string& source_;
  std::vector<std::string> asked_;
};

/// A size is a width and a height, or one number for both.
std::vector<Size> read_sizes(const Fields& fields, const std::string& key, const Json& list,
                             float least, float most) {
  if (!list.is_array() || list.empty() || list.size() > kMostAnchors)
    throw fields.wrong(key, "lists of 1 to 64 sizes, each as [width, height]");
  std::vector<Size> sizes;
  for (const Json& size : list) {
    if (size.empty() || size.size() > 2) throw fields.wrong(key, "each size as [width, height]");
    sizes.push_back({fields.to_number(key, size.front(), least, most),
                     fields.to_number(key, size.back(), least, most)});
  }
  return sizes;
}

Anchors read_anchors(const Fields& fields, const std::string& key, const Json& grids) {
  Anchors anchors;
  for (const Json& grid : grids) anchors.push_back(read_sizes(fields, key, grid, 0, kFarthest));
  return anchors;
}

void read_branches(Fields& fields, CellHead& head) {
  const Json* branches = fields.find("branches");
  std::multiset<std::string> parts;
  for (const Json& branch : branches != nullptr ? *branches : Json()) {
    const std::vector<std::string> own = fields.to_strings("branches", branch);
    parts.insert(own.begin(), own.end());
    head.branches.push_back(join(own, " "));
  }
  std::size_t known = parts.contains("objectness") ? 3 : 2;
  for (std::size_t i = 1; i < kExtraNames.size() && head.extras == CellHead::Extras::kNone; ++i) {
    if (!parts.contains(std::string(kExtraNames[i]))) continue;
    head.extras = static_cast<CellHead::Extras>(i);
    ++known;
  }
  if (!parts.contains("boxes") || !parts.contains("classes") || parts.size() != known ||
      std::ranges::count(head.branches, "") > 0) {
    throw fields.wrong(
        "branches", R"(a list for each last convolution, as [["boxes"], ["classes"]]. It may also )"
                    "name objectness, and one of mask, keypoints, angle and angle-logit");
  }
}

CellHead read_cells(Fields& fields, Recipe& recipe) {
  CellHead head;
  read_branches(fields, head);
  head.coding = fields.word<CellHead::Coding>("coding", kCellCodingNames).value_or(head.coding);
  head.scores = fields.word<CellHead::Scores>("scores", kScoreNames).value_or(head.scores);
  fields.number("bins", recipe.bins, 1, head.coding == CellHead::Coding::kDistances ? kMaxBins : 1);
  fields.number("centre", head.centre, -kFarthest, kFarthest);
  fields.number("shift", head.shift, -kFarthest, kFarthest);
  if (head.extras == CellHead::Extras::kKeypoints) {
    head.keypoints.gain = 1;
    fields.object("keypoints", [&](Fields& inner) {
      inner.number("count", recipe.keypoint_count, 1, kMaxSide);
      inner.number("length", head.keypoints.length, 2, 3);
      inner.number("gain", head.keypoints.gain, -kFarthest, kFarthest);
      inner.number("centre", head.keypoints.centre, -kFarthest, kFarthest);
    });
  }
  if (const Json* anchors = fields.find("anchors"); anchors != nullptr && anchors->is_array()) {
    recipe.anchors = read_anchors(fields, "anchors", *anchors);
  } else {
    fields.number("anchors", recipe.anchors_per_cell, 1, kMostAnchors);
  }
  if (const Json* usual = fields.find("usual_anchors"))
    recipe.usual_anchors = read_anchors(fields, "usual_anchors", *usual);
  if (const Json* strides = fields.find("strides"))
    recipe.strides = read_sizes(fields, "strides", *strides, 1, kMaxSide);
  return head;
}

RowHead read_rows(Fields& fields, Recipe& recipe) {
  RowHead head;
  const auto read_field = [&](const std::string& key) {
    RowHead::Field field;
    const bool is_there = fields.object(key, [&](Fields& inner) {
      inner.number("output", field.output, 0, kMaxPieces);
      inner.number("columns", field.row_length, 1, kMaxRun);
      inner.number("first", field.column, 0, kMaxRun);
      field.is_transposed = inner.flag("transposed").value_or(false);
      if (key != "keypoints") return;
      inner.number("count", head.keypoint_count, 1, kMaxSide);
      inner.number("length", head.keypoint_length, 2, 3);
    });
    return is_there ? std::optional(field) : std::nullopt;
  };
  const std::optional<RowHead::Field> boxes = read_field("boxes");
  const std::optional<RowHead::Field> scores = read_field("scores");
  if (!boxes && !scores) return head;
  if (!boxes || !scores) throw fields.fault(R"(needs both "boxes" and "scores", or neither)");
  recipe.has_columns = true;
  head.boxes = *boxes;
  head.scores = *scores;
  head.label = read_field("label");
  head.objectness = read_field("objectness");
  head.keypoints = read_field("keypoints");
  head.coding = fields.word<RowHead::Coding>("coding", kRowCodingNames).value_or(head.coding);
  head.activation =
      fields.word<RowHead::Activation>("activation", kActivationNames).value_or(head.activation);
  head.are_fractions = fields.flag("fractions").value_or(false);
  fields.number("classes", head.classes, 1, kMaxRun);
  if (int background = 0; fields.number("background", background, 0, kMaxRun))
    head.background = background;
  if (const std::vector<float> order = fields.numbers("order"); !order.empty()) {
    if (!std::ranges::is_permutation(order, std::array{0.0F, 1.0F, 2.0F, 3.0F}))
      throw fields.wrong("order", "the numbers 0 to 3, each once");
    std::ranges::copy(order, head.order.begin());
  }
  return head;
}

TaskHead read_task(Fields& fields, Recipe& recipe, TaskHead::Task task) {
  TaskHead head{task};
  fields.number("output", head.output, 0, kMaxPieces);
  recipe.gives_logits = fields.flag("logits");
  if (head.reads_map()) recipe.channels_last = fields.flag("channels_last");
  if (task == TaskHead::Task::kText) head.alphabet = fields.strings("alphabet");
  return head;
}

void read_picture(Fields& fields, PictureOptions& picture) {
  picture = {fields.numbers("mean"), fields.numbers("std"),
             fields.word<ColorOrder>("color", color_names()),
             fields.word<ResizeMode>("resize", resize_names())};
  if (int pad = 0; fields.number("pad", pad, 0, 255)) picture.pad_value = pad;
}

Recipe read_recipe(const Json& json, const std::string& source) {
  Fields fields(json, source);
  std::vector<std::string_view> forms = {"cells", "rows"};
  forms.insert(forms.end(), kTaskNames.begin(), kTaskNames.end());
  const std::optional<int> form = fields.word<int>("form", forms);
  if (!form) throw fields.fault(R"(has no "form", such as "cells" or "rows")");
  Recipe recipe{{join(fields.strings("name"), " ")}, fields.strings("also")};
  if (recipe.head.name.empty()) recipe.head.name = forms[*form];
  if (form == 0) {
    recipe.head.recipe = read_cells(fields, recipe);
  } else if (form == 1) {
    recipe.head.recipe = read_rows(fields, recipe);
  } else {
    recipe.head.recipe = read_task(fields, recipe, static_cast<TaskHead::Task>(*form - 2));
  }
  fields.number("score", recipe.thresholds.score, 0, 1);
  fields.number("iou", recipe.thresholds.iou, 0, 1);
  fields.number("max_detections", recipe.thresholds.max_detections, 1, kMaxRun);
  fields.object("preprocessing", [&](Fields& inner) { read_picture(inner, recipe.picture); });
  fields.refuse_others();
  return recipe;
}

/// In lower case, with only its letters and digits, and without what follows " with ".
std::string family_key(const std::string& name) {
  std::string key;
  for (const unsigned char letter : name.substr(0, name.find(" with "))) {
    if (std::isalnum(letter) != 0) key += static_cast<char>(std::tolower(letter));
  }
  return key;
}

}  // namespace

const std::vector<Recipe>& families() {
  static const auto& table = *new auto([] {
    std::vector<Recipe> list;
    for (const Json& json : Json::parse(NPU_FAMILIES)) {
      Recipe& family = list.emplace_back(read_recipe(json, "built in"));
      if (!json.contains("preprocessing")) family.picture = ultralytics_picture();
    }
    return list;
  }());
  return table;
}

Recipe parse_recipe(const std::string& json, const std::string& source) {
  constexpr int kDeepest = 16;
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth <= kDeepest) return true;
    throw Error(fmt::format("the head \"{}\" has lists within lists, far too deep", source),
                kSeeManual);
  };
  Json parsed;
  try {
    parsed = Json::parse(json, limit_depth, true, true);
  } catch (const Json::exception& error) {
    throw Error(fmt::format("the head \"{}\" is no JSON: {}", source, valid_utf8(error.what())),
                kSeeManual);
  }
  // The whole answer of `npu inspect --json` will do too.
  Recipe recipe =
      read_recipe(parsed.contains("head_recipe") ? parsed["head_recipe"] : parsed, source);
  recipe.is_from_file = true;
  return recipe;
}

std::vector<Recipe> load_recipes(const std::string& name) {
  std::error_code ignored;
  if (std::filesystem::exists(name, ignored) && !std::filesystem::is_directory(name, ignored))
    return {parse_recipe(read_text(name, "head"), name)};
  std::string key = family_key(name);
  if (key == "none") return {};
  std::vector<Recipe> named;
  std::vector<std::string> known = {"none"};
  for (const Recipe& family : families()) {
    const std::string own = family_key(family.head.name);
    if (std::ranges::count(family.other_names, key) > 0) key = own;
    if (own == key) named.push_back(family);
    if (own != known.back()) known.push_back(own);
  }
  if (!named.empty()) return named;
  throw Error(fmt::format("there is no head \"{}\", and no such file", name),
              fmt::format("Give a JSON file, or one of: {}.", join(known, ", ")));
}

}  // namespace npu
