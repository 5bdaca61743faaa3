#include "runtime/format/old_heads.h"

#include <array>

#include "runtime/format/head.h"
#include "runtime/format/validate.h"

namespace npu {
namespace {

/// Format 1's families are numbered as the codings of their boxes.
struct Family {
  const char* name;
  float centre;
  const char* branch;  ///< Null where each part has a branch of its own.
};
constexpr auto kFamilies = std::to_array<Family>(
    {{"YOLOv8", 0.5F}, {"YOLOv5", 0.5F, "boxes objectness classes"}, {"YOLOX", 0}});

void set_size(proto::Size& size, float width, float height) {
  size.set_width(width);
  size.set_height(height);
}

template <typename From, typename To>
void copy_views(const From& from, To& to) {
  *to.mutable_boxes() = from.boxes();
  *to.mutable_classes() = from.classes();
  if (from.has_objectness()) *to.mutable_objectness() = from.objectness();
  if (from.has_extras()) *to.mutable_extras() = from.extras();
}

template <typename From, typename To>
void copy_field(const From& from, To* to) {
  to->set_output(from.output());
  to->set_row_length(from.row_length());
  to->set_column(from.column());
}

proto::Head upgraded(const proto::GridHead& old) {
  if (old.family() >= kFamilies.size()) throw InvalidModel("a part is of an unknown kind");
  const Family& family = kFamilies[old.family()];
  proto::Head head;
  head.set_name(family.name);
  proto::CellHead& cells = *head.mutable_cells();
  cells.set_coding(old.family());
  cells.set_centre(family.centre);
  cells.set_form(old.form());
  *cells.mutable_built_in() = old.built_in();
  cells.mutable_keypoints()->set_length(old.keypoint_length());
  for (const proto::GridHead::Level& level : old.levels()) {
    proto::CellHead::Level& own = *cells.add_levels();
    copy_views(level, own);
    const auto stride = static_cast<float>(level.stride());
    set_size(*own.mutable_stride(), stride, stride);
    set_size(*own.mutable_anchor(), level.anchor_width(), level.anchor_height());
  }
  cells.add_branches(family.branch != nullptr ? family.branch : "boxes");
  if (family.branch == nullptr) {
    if (old.family() != 0) cells.add_branches("objectness");
    cells.add_branches("classes");
  }
  if (old.has_prototypes()) {
    *cells.mutable_prototypes() = old.prototypes();
    cells.set_extras(static_cast<unsigned>(CellHead::Extras::kMask));
    cells.add_branches("mask");
    head.mutable_name()->append(" with masks");
  } else if (old.keypoint_length() != 0) {
    cells.mutable_keypoints()->set_gain(2);
    cells.set_extras(static_cast<unsigned>(CellHead::Extras::kKeypoints));
    cells.add_branches("keypoints");
    head.mutable_name()->append(" with keypoints");
  }
  return head;
}

proto::Head upgraded(const proto::BoxList& old) {
  proto::Head head;
  head.set_name("ready boxes");
  proto::RowHead& rows = *head.mutable_rows();
  copy_field(old.corners(), rows.mutable_boxes());
  copy_field(old.score(), rows.mutable_scores());
  copy_field(old.label(), rows.mutable_label());
  for (int column = 0; column < 4; ++column) rows.add_order(column);
  rows.set_classes(1);
  return head;
}

proto::Head upgraded(const proto::Classifier& old) {
  proto::Head head;
  head.set_name("classifier");
  head.mutable_task()->set_gives_logits(old.gives_logits());
  return head;
}

/// Whether format 1's checks let these parts go together. Its runtimes take the softmax of even a
/// single bin, so they would read plain distances as 0.
bool fits_format_1(const proto::CellHead& cells) {
  if (cells.coding() >= kFamilies.size() || cells.levels().empty()) return false;
  const bool is_yolov8 = cells.coding() == 0;
  const auto& axes = cells.levels(0).boxes().axes();
  const bool has_bins = !axes.empty() && axes.rbegin()->size() > 4;
  return has_bins == is_yolov8 && cells.levels(0).has_objectness() != is_yolov8 &&
         (cells.extras() == 0 || (is_yolov8 && cells.form() == 0));
}

/// Keeps what format 1 can say of the recipe, which need not be all.
proto::GridHead downgraded(const proto::CellHead& cells) {
  proto::GridHead old;
  old.set_family(cells.coding());
  old.set_form(cells.form());
  *old.mutable_built_in() = cells.built_in();
  for (const proto::CellHead::Level& level : cells.levels()) {
    proto::GridHead::Level& own = *old.add_levels();
    copy_views(level, own);
    own.set_stride(static_cast<int>(level.stride().width()));
    own.set_anchor_width(level.anchor().width());
    own.set_anchor_height(level.anchor().height());
  }
  if (cells.has_prototypes()) *old.mutable_prototypes() = cells.prototypes();
  old.set_keypoint_length(cells.keypoints().length());
  return old;
}

proto::BoxList downgraded(const proto::RowHead& rows) {
  proto::BoxList old;
  copy_field(rows.boxes(), old.mutable_corners());
  copy_field(rows.scores(), old.mutable_score());
  copy_field(rows.label(), old.mutable_label());
  return old;
}

/// Format 1 takes the softmax of even a single logit.
bool is_single_logit(const proto::Model& model) {
  if (!model.head().task().gives_logits() || model.outputs().empty()) return false;
  const auto& shape = model.outputs(0).port().shape();
  return count_elements({shape.begin(), shape.end()}) == 1;
}

}  // namespace

void upgrade_head(proto::Model& model) {
  std::optional<proto::Head> head;
  if (model.has_grid_head()) head = upgraded(model.grid_head());
  if (model.has_box_list()) head = upgraded(model.box_list());
  if (model.has_classifier()) head = upgraded(model.classifier());
  if (head) *model.mutable_head() = std::move(*head);
}

void downgrade_head(proto::Model& model) {
  const proto::Head head = model.head();
  const auto replace_if_alike = [&](const auto& old, const auto& place) {
    if (upgraded(old).SerializeAsString() == head.SerializeAsString()) *(model.*place)() = old;
  };
  if (head.has_cells() && fits_format_1(head.cells()))
    replace_if_alike(downgraded(head.cells()), &proto::Model::mutable_grid_head);
  if (head.has_rows()) replace_if_alike(downgraded(head.rows()), &proto::Model::mutable_box_list);
  if (head.has_task() && !is_single_logit(model)) {
    proto::Classifier old;
    old.set_gives_logits(head.task().gives_logits());
    replace_if_alike(old, &proto::Model::mutable_classifier);
  }
}

}  // namespace npu
