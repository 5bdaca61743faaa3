#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/evaluate/annotations.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"
#include "runtime/support/json.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// Drops case and separators, so that "Traffic_light" matches "traffic light".
std::string plain_name(std::string name) {
  std::erase_if(name, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return name;
}

/// Maps the id of each category that the model knows to the model's class.
std::map<Json, int> match_categories(const Json& dataset, const std::vector<std::string>& labels,
                                     Reporter& reporter) {
  std::map<Json, std::string> names;
  for (const Json& category : dataset.at("categories"))
    names[category.at("id")] = category.value("name", "");
  std::set<Json> annotated;
  for (const Json& each : dataset.at("annotations")) annotated.insert(each.at("category_id"));
  std::map<Json, int> by_name;
  std::map<Json, int> by_order;
  std::set<int> spare_classes;
  for (int i = 0; i < std::ssize(labels); ++i) spare_classes.insert(i);
  std::vector<Json> spare_categories;  // Unmatched ones with boxes; Roboflow's first has none.
  for (const auto& [id, name] : names) {
    by_order.emplace(id, static_cast<int>(by_order.size()));
    if (const auto label = std::ranges::find(labels, plain_name(name), plain_name);
        label != labels.end()) {
      spare_classes.erase(by_name[id] = static_cast<int>(label - labels.begin()));
    } else if (annotated.contains(id)) {
      spare_categories.push_back(id);
    }
  }
  if (!by_name.empty() && (spare_classes.empty() || spare_categories.empty())) {
    if (by_name.size() < names.size()) {
      reporter.inform(fmt::format("the model has {} of the {} categories, and is judged on those",
                                  by_name.size(), names.size()));
    }
    return by_name;
  }
  if (labels.empty() ||
      (labels.size() == names.size() && std::ranges::includes(by_order, by_name))) {
    reporter.warn(
        fmt::format("the classes are taken as the categories in the order of their ids, since {}",
                    labels.empty() ? "the model does not name them" : "their names differ"));
    return by_order;
  }
  if (!by_name.empty() && spare_classes.size() == 1 && spare_categories.size() == 1) {
    reporter.warn(fmt::format(
        R"(the class "{}" is taken as the category "{}", since only they are left over)",
        labels[*spare_classes.begin()], names[spare_categories[0]]));
    by_name[spare_categories[0]] = *spare_classes.begin();
    return by_name;
  }
  throw Error(
      fmt::format("the model has {} classes and the annotations {} categories, and only {} "
                  R"(have the same name: "{}" is no category{})",
                  labels.size(), names.size(), by_name.size(), labels[*spare_classes.begin()],
                  spare_categories.empty()
                      ? ""
                      : fmt::format(R"(, and "{}" no class)", names[spare_categories[0]])),
      "Give the classes the categories' names, with --labels FILE.");
}

/// Finds a picture by its file name. Among several of that name, the folders must agree too.
const std::filesystem::path* find_picture(
    const std::multimap<std::string, std::filesystem::path>& by_name, std::string name) {
  std::ranges::replace(name, '\\', '/');
  const auto [first, end] = by_name.equal_range(std::filesystem::path(name).filename().string());
  if (std::distance(first, end) == 1) return &first->second;
  const auto found = std::find_if(first, end, [&](const auto& entry) {
    return ("/" + entry.second.string()).ends_with("/" + name);
  });
  return found == end ? nullptr : &found->second;
}

TrueObject read_object(const Json& json, int class_id) {
  const auto [x, y, width, height] = json.at("bbox").get<std::array<float, 4>>();
  const Json crowd = json.value("iscrowd", Json(0));
  TrueObject object{class_id, {x, y, x + width, y + height}, crowd == 1 || crowd == true};
  if (const Json area = json.value("area", Json()); area.is_number()) object.area = area;
  const Json points = json.value("keypoints", Json());
  for (std::size_t i = 2; points.is_array() && i < points.size(); i += 3)
    object.keypoints.push_back({points[i - 2], points[i - 1], points[i]});
  const Json mask = json.value("segmentation", Json());
  if (mask.is_object()) {
    const Json& counts = mask.at("counts");
    object.runs = counts.is_string() ? unpack_runs(counts.get<std::string>())
                                     : counts.get<std::vector<std::int64_t>>();
    return object;
  }
  for (const Json& numbers : mask) {
    if (!numbers.is_array() || numbers.size() < 6) continue;
    Polygon& outline = object.outlines.emplace_back();
    for (std::size_t i = 1; i < numbers.size(); i += 2)
      outline.push_back({numbers[i - 1], numbers[i]});
  }
  return object;
}

Annotations read_dataset(const Json& dataset, const std::vector<std::filesystem::path>& pictures,
                         const std::vector<std::string>& labels, Reporter& reporter) {
  std::multimap<std::string, std::filesystem::path> by_name;
  for (const std::filesystem::path& path : pictures)
    by_name.emplace(path.filename().string(), path);
  // Pictures are ordered by id, since pycocotools breaks ties in that order.
  std::map<Json, AnnotatedPicture> by_id;
  for (const Json& image : dataset.at("images")) {
    if (const auto* path = find_picture(by_name, image.at("file_name")))
      by_id[image.at("id")] = {*path};
  }
  const std::map<Json, int> classes = match_categories(dataset, labels, reporter);
  for (const Json& each : dataset.at("annotations")) {
    const auto picture = by_id.find(each.at("image_id"));
    const auto class_id = classes.find(each.at("category_id"));
    if (picture == by_id.end() || class_id == classes.end()) continue;
    picture->second.boxes.push_back(read_object(each, class_id->second));
  }
  if (!by_id.empty() && by_id.size() < std::max(pictures.size(), dataset["images"].size())) {
    reporter.warn(fmt::format("{} pictures are judged: {} are annotated, and {} were given",
                              by_id.size(), dataset["images"].size(), pictures.size()));
  }
  Annotations annotations;
  for (auto& [id, picture] : by_id) annotations.pictures.push_back(std::move(picture));
  return annotations;
}

}  // namespace

Annotations read_coco_annotations(const std::filesystem::path& file,
                                  const std::vector<std::filesystem::path>& pictures,
                                  const std::vector<std::string>& labels, Reporter& reporter) {
  Annotations annotations;
  try {
    annotations = read_dataset(Json::parse(read_text(file, "annotations", kMaxFileBytes)), pictures,
                               labels, reporter);
  } catch (const Json::exception& error) {
    throw Error(
        fmt::format("\"{}\" is not a COCO file of boxes: {}", file.string(),
                    valid_utf8(error.what())),
        R"(Give JSON with "images", "annotations" and "categories", or a folder of YOLO labels.)");
  }
  if (!annotations.pictures.empty()) return annotations;
  throw Error(fmt::format(R"("{}" annotates none of the pictures, such as "{}")", file.string(),
                          pictures.at(0).filename().string()),
              "Give the annotations that belong to these pictures.");
}

}  // namespace npu
