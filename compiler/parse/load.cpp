#include "compiler/parse/proto_passes.h"
#include "runtime/format/binary.h"
#include "runtime/format/wire.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFetchAgain = "Copy or download it again, or export it again.";

Error explain_unreadable(const fs::path& path, std::string_view bytes) {
  const std::string name = path.string();
  if (bytes.empty()) return {fmt::format("the model \"{}\" is empty", name), kFetchAgain};
  if (has_binary_magic(bytes)) {
    return {fmt::format("\"{}\" is a compiled binary, not an ONNX model", name),
            "Give the .onnx file that it was compiled from, or use `npu run`."};
  }
  if (bytes.starts_with("version https://git-lfs")) {
    return {fmt::format("\"{}\" is a Git LFS pointer, not the model itself", name),
            "Fetch the model with `git lfs pull`."};
  }
  if (bytes.starts_with("PK")) {
    return {fmt::format("\"{}\" is a ZIP archive or a PyTorch checkpoint, not an ONNX model", name),
            "Export it to ONNX first, as in `yolo export model=best.pt format=onnx`."};
  }
  return {fmt::format("\"{}\" is not an ONNX model, or is cut off or damaged", name), kFetchAgain};
}

}  // namespace

onnx::ModelProto load_onnx(const fs::path& path, const std::string* content) {
  const std::string read = content == nullptr ? read_file(path, "model") : "";
  const std::string& bytes = content == nullptr ? read : *content;
  if (const auto excess = find_excess(bytes)) {
    throw Error(fmt::format("the model \"{}\" has {}", path.string(), *excess),
                "That is past the limit. Export it without unrolling its loops, or in parts.");
  }
  onnx::ModelProto model;
  // A file that is cut off just after its graph still parses, but has lost its opsets.
  if (!model.ParseFromString(bytes) || !model.has_ir_version() || model.graph().output().empty() ||
      model.opset_import().empty()) {
    throw explain_unreadable(path, bytes);
  }
  return model;
}

}  // namespace npu
