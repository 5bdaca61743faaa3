#include "runtime/engine/model_source.h"

#include <dlfcn.h>

#include <cstdlib>
#include <utility>

#include "runtime/format/binary.h"
#include "runtime/support/files.h"
#include "runtime/support/interrupts.h"

namespace npu {
namespace {

constexpr std::chrono::minutes kLongestFinish{3};

/// The library stays loaded for the life of the process.
const CalibratorModule& load_calibrator(const std::string& model) {
  const auto missing = [&](std::string_view reason) {
    return Error(
        fmt::format("\"{}\" is an ONNX model, which needs the compiler: {}", model, reason),
        "Install the package libgst-npu-compiler1, or build with -Dcompiler=enabled. Or run `npu "
        "compile` on another machine, and give its .npu file.",
        Error::Kind::kLibrary);
  };
  // NOLINTBEGIN(concurrency-mt-unsafe): we never set the variable, and dlerror is by thread
  const char* chosen = std::getenv("NPU_COMPILER");
  void* library =
      dlopen(chosen != nullptr ? chosen : "libgst-npu-compiler.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw missing(dlerror());
  // NOLINTEND(concurrency-mt-unsafe)
  const auto* module =
      static_cast<const CalibratorModule*>(dlsym(library, CalibratorModule::kSymbol));
  if (module == nullptr || module->version() != std::string_view(version()))
    throw missing(fmt::format("the one that is installed is not of version {}", version()));
  return *module;
}

}  // namespace

ModelFile ModelFile::read(const std::filesystem::path& path) {
  return {path, std::make_shared<const std::string>(read_file(path, "model")), true};
}

ModelFile ModelFile::in_memory(std::string name, std::string bytes) {
  return {std::move(name), std::make_shared<const std::string>(std::move(bytes))};
}

bool ModelFile::is_onnx() const {
  if (name.extension() == ".npu" || has_binary_magic(*bytes)) return false;
  return name.extension() == ".onnx" || looks_like_onnx(*bytes);
}

ModelSource::ModelSource(const ModelFile& file, const std::vector<std::string>& options,
                         EngineOptions engine, Streams streams)
    : name_(file.name.string()), engine_(std::move(engine)), streams_(streams) {
  if (file.is_onnx()) {
    calibrator_ = load_calibrator(name_).open(file, options);
    state_ = calibrator_->state();
    pool_ = open(*state_.binary);
    return;
  }
  pool_ = open(*file.bytes);
  state_.stage = model().layers.empty() ? Stage::kFloat : Stage::kInteger;
  if (!options.empty()) {
    own_warnings_.push_back(
        fmt::format("the compile options are not used, since \"{}\" is compiled already", name_));
  }
}

std::shared_ptr<StreamPool> ModelSource::open(std::string_view binary) const {
  if (streams_ == Streams::kShared) return StreamPool::open(binary, name_, engine_);
  return std::make_shared<StreamPool>(std::make_shared<const Model>(parse_binary(binary, name_)),
                                      engine_);
}

void ModelSource::observe(const Frame& frame, const std::stop_token& stop) {
  if (!calibrator_) return;
  calibrator_->observe(frame, stop);
  if (!next_pool_.valid()) {
    next_state_ = calibrator_->state();
    if (next_state_.binary == state_.binary) {
      state_ = next_state_;
      return;
    }
    const HeldInterrupts inherited;
    next_pool_ = std::async(std::launch::async,
                            [this, binary = next_state_.binary] { return open(*binary); });
  }
  if (stage() == Stage::kSearching ||
      next_pool_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    pool_ = next_pool_.get();
    state_ = next_state_;
  }
}

std::optional<Error> ModelSource::find_obstacle(bool needs_head) const {
  return model().preprocessing && (model().head || !needs_head) ? std::nullopt : state_.obstacle;
}

void ModelSource::finish(const std::function<bool()>& is_cancelled) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestFinish;
  while (wait(std::chrono::milliseconds(50))) {
    if (std::chrono::steady_clock::now() > deadline || (is_cancelled && is_cancelled())) return;
  }
}

std::vector<std::string> ModelSource::take_warnings() {
  return calibrator_ ? calibrator_->warnings_after(seen_warnings_)
                     : std::exchange(own_warnings_, {});
}

}  // namespace npu
