#include "compiler/parse/load.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>

#include "runtime/format/binary.h"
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

void read_external_data(onnx::TensorProto& tensor, const fs::path& model) {
  if (tensor.data_location() != onnx::TensorProto::EXTERNAL) return;
  std::map<std::string, std::string> entries;
  for (const auto& entry : tensor.external_data()) entries[entry.key()] = entry.value();
  const auto failure = [&](const std::string& reason) {
    return Error(fmt::format(R"(cannot read the weight "{}" from "{}": {})", tensor.name(),
                             entries["location"], reason),
                 "Put the whole file of weights beside the model, under that name.");
  };
  // Judged by its spelling, since model caches keep such files as links to another folder.
  const fs::path location = fs::path(entries["location"]).lexically_normal();
  if (location.empty() || location.is_absolute() || *location.begin() == "..") {
    throw failure("it is outside the model's folder");
  }
  const fs::path path = model.parent_path() / location;
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  if (error) throw failure(error.message());
  const auto number = [&](const char* key, std::uint64_t value) {
    const std::string& text = entries[key];
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
  };
  const std::uint64_t offset = number("offset", 0);
  const std::uint64_t length = number("length", size - std::min(offset, size));
  if (offset > size || length > size - offset) throw failure("the file is cut off");
  if (length > kMaxFileBytes) throw failure("it is larger than 2 GiB");

  std::string& bytes = *tensor.mutable_raw_data();
  bytes.resize(length);
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(offset));
  if (!file.read(bytes.data(), static_cast<std::streamsize>(length))) {
    throw failure(system_message());
  }
  tensor.clear_external_data();
  tensor.clear_data_location();
}

}  // namespace

onnx::ModelProto load_onnx(const fs::path& path) {
  const std::string bytes = read_file(path, "model");
  onnx::ModelProto model;
  // A file that is cut off just after its graph still parses, but has lost its opsets.
  if (!model.ParseFromString(bytes) || !model.has_ir_version() || model.graph().output().empty() ||
      model.opset_import().empty()) {
    throw explain_unreadable(path, bytes);
  }
  for_each_tensor(*model.mutable_graph(),
                  [&](onnx::TensorProto& tensor) { read_external_data(tensor, path); });
  return model;
}

}  // namespace npu
