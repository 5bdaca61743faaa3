#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compiler/evaluate/annotations.h"
#include "compiler/support/json.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

/// "Traffic_light" is "traffic light".
std::string plain_name(std::string name) {
  for (char& letter : name)
    letter =
        letter == '_' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return name;
}

/// The model's class for each category that it has, by id.
std::map<Json, int> match_categories(const Json& categories, const std::vector<std::string>& labels,
                                     Reporter& reporter) {
  std::map<Json, std::string> names;
  for (const Json& category : categories)
    names[category.at("id")] = plain_name(category.value("name", ""));
  std::map<Json, int> by_name;
  std::map<Json, int> by_order;
  for (const auto& [id, name] : names) {
    const auto label = std::ranges::find(labels, name, plain_name);
    if (label != labels.end()) by_name[id] = static_cast<int>(label - labels.begin());
    by_order.emplace(id, static_cast<int>(by_order.size()));
  }
  if (!by_name.empty() && by_name.size() >= std::min(names.size(), labels.size())) {
    if (by_name.size() < names.size()) {
      reporter.inform(fmt::format("the model has {} of the {} categories, and is judged on those",
                                  by_name.size(), names.size()));
    }
    return by_name;
  }
  if (labels.empty()) {
    reporter.warn(
        "the model does not say how many classes it has, so they are taken as the categories in "
        "the order of their ids");
  } else if (labels.size() != names.size()) {
    throw Error(fmt::format("the model has {} classes and the annotations {} categories, and only "
                            "{} have the same name",
                            labels.size(), names.size(), by_name.size()),
                "Give the classes the categories' names, with --labels FILE.");
  } else {
    reporter.inform(
        "the classes are taken as the categories in the order of their ids, since the names "
        "differ");
  }
  return by_order;
}

/// Of pictures with the same name, the one whose folders also agree.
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

Annotations read_dataset(const Json& dataset, const std::vector<std::filesystem::path>& pictures,
                         const std::vector<std::string>& labels, Reporter& reporter) {
  std::multimap<std::string, std::filesystem::path> by_name;
  for (const std::filesystem::path& path : pictures)
    by_name.emplace(path.filename().string(), path);
  // In the order of their ids, in which pycocotools breaks ties.
  std::map<Json, AnnotatedPicture> by_id;
  for (const Json& image : dataset.at("images")) {
    if (const auto* path = find_picture(by_name, image.at("file_name")))
      by_id[image.at("id")] = {*path};
  }
  const std::map<Json, int> classes = match_categories(dataset.at("categories"), labels, reporter);
  for (const Json& each : dataset.at("annotations")) {
    const auto picture = by_id.find(each.at("image_id"));
    const auto class_id = classes.find(each.at("category_id"));
    if (picture == by_id.end() || class_id == classes.end()) continue;
    const auto [x, y, width, height] = each.at("bbox").get<std::array<float, 4>>();
    const Json crowd = each.value("iscrowd", Json(0));
    picture->second.boxes.push_back(
        {class_id->second, {x, y, x + width, y + height}, crowd == 1 || crowd == true});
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
