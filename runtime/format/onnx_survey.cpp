// What a serialized ONNX model holds, found without parsing it.

#include <algorithm>
#include <array>

#include "runtime/format/limits.h"
#include "runtime/format/wire.h"

namespace npu {
namespace {

/// The messages of onnx.proto that lead to nodes and tensors.
enum class Message : std::uint8_t {
  kOther,
  kModel,
  kTraining,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kSparse,
  kTensor
};

struct Member {
  Message parent;
  int number;
  Message kind;
};

Message kind_of_member(Message parent, int number) {
  using enum Message;
  // clang-format off
  static constexpr auto kMembers = std::to_array<Member>({
      {kModel, 7, kGraph}, {kModel, 20, kTraining}, {kModel, 25, kFunction},
      {kTraining, 1, kGraph}, {kTraining, 2, kGraph},
      {kFunction, 7, kNode}, {kFunction, 11, kAttribute},
      {kGraph, 1, kNode}, {kGraph, 5, kTensor}, {kGraph, 15, kSparse},
      {kNode, 5, kAttribute},
      {kAttribute, 5, kTensor}, {kAttribute, 6, kGraph}, {kAttribute, 10, kTensor},
      {kAttribute, 11, kGraph}, {kAttribute, 22, kSparse}, {kAttribute, 23, kSparse},
      {kSparse, 1, kTensor}, {kSparse, 2, kTensor}});
  // clang-format on
  const auto* found = std::ranges::find_if(kMembers, [&](const Member& member) {
    return member.parent == parent && member.number == number;
  });
  return found == kMembers.end() ? kOther : found->kind;
}

struct OnnxField {
  Message parent;
  Message kind;
  const WireField& field;
  int nesting;  ///< How many subgraphs it lies in, counting itself.
};

/// Like for_each_field(), but descends into each Message. `visit` must stop it at some nesting.
bool walk_onnx(std::string_view bytes, Message parent, int nesting,
               const std::function<bool(const OnnxField&)>& visit) {
  return for_each_field(bytes, [&](const WireField& field) {
    const Message kind = field.bytes ? kind_of_member(parent, field.number) : Message::kOther;
    const int own = nesting + (parent == Message::kAttribute && kind == Message::kGraph ? 1 : 0);
    return visit({parent, kind, field, own}) &&
           (kind == Message::kOther || walk_onnx(*field.bytes, kind, own, visit));
  });
}

/// The C library takes a locale's name with a slash for a path.
bool names_locale_file(std::string_view attribute) {
  constexpr int kName = 1;
  constexpr int kText = 4;
  bool is_locale = false;
  bool has_slash = false;
  for_each_field(attribute, [&](const WireField& field) {
    const std::string_view text = field.bytes.value_or("");
    is_locale = is_locale || (field.number == kName && text == "locale");
    has_slash = has_slash || (field.number == kText && text.find('/') != std::string_view::npos);
    return true;
  });
  return is_locale && has_slash;
}

std::optional<std::string_view> judge_reference(const OnnxField& seen) {
  constexpr int kOperator = 4;
  constexpr int kExternalData = 13;
  constexpr int kDataLocation = 14;
  const WireField& field = seen.field;
  if (seen.parent == Message::kTensor &&
      (field.number == kExternalData || (field.number == kDataLocation && field.varint != 0)))
    return "names a file of weights";
  if (seen.parent == Message::kNode && field.number == kOperator && field.bytes == "EPContext")
    return "names another runtime's compiled file";
  if (seen.kind == Message::kAttribute && names_locale_file(*field.bytes))
    return "names a locale by its path";
  // A function could pass such a file name on under another attribute's name.
  if (seen.kind == Message::kFunction) return "has functions";
  if (seen.nesting > kMaxNesting) return "has subgraphs more than 16 deep";
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> find_excess(std::string_view onnx) {
  constexpr int kDeepestType = 100;  // Protobuf's parser goes no further.
  std::optional<std::string_view> excess;
  std::int64_t nodes = 0;
  std::int64_t parts = 0;
  walk_onnx(onnx, Message::kModel, 0, [&](const OnnxField& seen) {
    if (!seen.field.bytes) return true;
    ++parts;
    if (seen.kind == Message::kOther && seen.parent != Message::kTensor)
      parts += count_parts(*seen.field.bytes, kDeepestType, kMaxParts - parts);
    if (parts > kMaxParts) excess = "more than 2^22 names, attributes and other parts";
    if (seen.kind == Message::kNode && ++nodes > kMaxNodes) excess = "more than 100,000 nodes";
    if (seen.nesting > kMaxNesting) excess = "subgraphs more than 16 deep";
    return !excess;
  });
  return excess;
}

std::optional<std::string_view> find_outside_reference(std::string_view onnx) {
  std::optional<std::string_view> reference;
  const bool is_whole = walk_onnx(onnx, Message::kModel, 0, [&](const OnnxField& seen) {
    reference = judge_reference(seen);
    return !reference;
  });
  return is_whole ? std::nullopt : std::optional(reference.value_or("is not ONNX"));
}

}  // namespace npu
