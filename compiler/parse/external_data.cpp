#include <algorithm>
#include <fstream>
#include <map>

#include "compiler/parse/proto_passes.h"
#include "runtime/support/error.h"
#include "runtime/support/files.h"
#include "runtime/support/text.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

/// Whether the canonical path `real` is in the model's folder. Model caches link both the model and
/// its weights into another folder, so the folder of the model's link target counts too.
bool lies_with_model(const fs::path& real, const fs::path& model) {
  std::error_code error;
  if (real.parent_path() == fs::canonical(model, error).parent_path()) return true;
  const fs::path folder = fs::canonical(fs::absolute(model, error).parent_path(), error);
  return !error && std::ranges::mismatch(folder, real).in1 == folder.end();
}

/// Where one tensor's bytes are.
class ExternalWeight {
 public:
  ExternalWeight(onnx::TensorProto& tensor, const fs::path& model) : tensor_(&tensor) {
    for (const auto& entry : tensor.external_data()) entries_[entry.key()] = entry.value();
    if (model.empty()) {
      throw Error("the model keeps its weights in another file, but was given as bytes",
                  "Export it as one file, or give its path.");
    }
    const fs::path location = fs::path(entries_["location"]).lexically_normal();
    if (location.empty() || location.is_absolute() || *location.begin() == "..")
      throw failure("it is outside the model's folder");
    std::error_code error;
    path_ = fs::canonical(model.parent_path() / location, error);
    if (error) throw failure(error.message());
    if (!lies_with_model(path_, model))
      throw failure("it is a link that leads outside the model's folder");
    const std::uint64_t size = fs::file_size(path_, error);
    if (error) throw failure(error.message());
    offset_ = number("offset", 0);
    length_ = number("length", size - std::min(offset_, size));
    if (offset_ > size || length_ > size - offset_) throw failure("the file is cut off");
  }

  [[nodiscard]] std::uint64_t length() const { return length_; }

  void read() const {
    std::string& bytes = *tensor_->mutable_raw_data();
    bytes.resize(length_);
    std::ifstream file(path_, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(offset_));
    if (!file.read(bytes.data(), std::ssize(bytes))) throw failure(system_message());
  }

 private:
  [[nodiscard]] Error failure(const std::string& reason) const {
    return {fmt::format(R"(cannot read the weight "{}" from "{}": {})", tensor_->name(),
                        entries_.at("location"), reason),
            "Put the whole file of weights beside the model, under that name."};
  }

  std::uint64_t number(const std::string& key, std::uint64_t fallback) {
    if (entries_[key].empty()) return fallback;
    if (const auto stated = parse_number<std::uint64_t>(trim(entries_[key]))) return *stated;
    throw failure(fmt::format("the model gives its {} as \"{}\"", key, entries_[key]));
  }

  onnx::TensorProto* tensor_;
  std::map<std::string, std::string> entries_;
  fs::path path_;
  std::uint64_t offset_ = 0;
  std::uint64_t length_ = 0;
};

}  // namespace

void read_external_data(onnx::GraphProto& graph, const fs::path& model) {
  std::vector<ExternalWeight> weights;
  std::uint64_t total = 0;
  for_each_tensor(graph, [&](onnx::TensorProto& tensor) {
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
      total += weights.emplace_back(tensor, model).length();
    if (total > kMaxFileBytes) {
      throw Error(fmt::format("the weights of \"{}\" are larger than 2 GiB", model.string()),
                  "That is the limit. Export a smaller model, or this one in parts.");
    }
    tensor.clear_external_data();
    tensor.clear_data_location();
  });
  for (const ExternalWeight& weight : weights) weight.read();
}

}  // namespace npu
