// How the runtime has an ONNX model compiled while it runs. The compiler's library implements it.
#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "runtime/preprocess/frame.h"
#include "runtime/support/error.h"

namespace npu {

enum class Stage : std::uint8_t {
  kSearching,  ///< No frames have shown the head or the preprocessing yet.
  kGathering,
  kCompiling,
  kInteger,
  kFloat,  ///< No integer binary is on its way.
};

inline const char* stage_name(Stage stage) {
  return std::array{"searching", "gathering", "compiling", "integer",
                    "float"}[static_cast<std::size_t>(stage)];
}

/// A line for a log.
inline const char* describe_stage(Stage stage) {
  return std::array{"the model's head or its preprocessing is searched for in the frames",
                    "the model runs in float, and gathers frames to calibrate on",
                    "the model runs in float, and is being compiled", "the model runs in integers",
                    "the model runs in float"}[static_cast<std::size_t>(stage)];
}

/// The bytes of a binary or of an ONNX model.
struct ModelFile {
  std::filesystem::path name;
  std::shared_ptr<const std::string> bytes;
  bool has_folder = false;  ///< Whether the name is a path, beside which external weights may lie.

  static ModelFile read(const std::filesystem::path& path);
  static ModelFile in_memory(std::string name, std::string bytes);

  [[nodiscard]] bool is_onnx() const;
};

/// Turns the frames that a model is run on into ever better binaries of it. Any thread may call it.
class Calibrator {
 public:
  struct State {
    Stage stage = Stage::kSearching;
    /// The one to run. While searching, it takes no pictures or has no head.
    std::shared_ptr<const std::string> binary{};
    std::optional<Error> obstacle{};  ///< While searching, what is missing.
  };

  virtual ~Calibrator() = default;

  [[nodiscard]] virtual State state() const = 0;

  /// Copies the frame if it is wanted. Only the first call while searching takes long, since it
  /// tries the model on its frame. `stop` ends that.
  virtual void observe(const Frame& frame, const std::stop_token& stop) = 0;

  /// Returns whether a compilation is still under way after that time.
  virtual bool wait(std::chrono::milliseconds time) = 0;

  /// The recent warnings after the first `seen`, which it moves on.
  virtual std::vector<std::string> warnings_after(std::size_t& seen) const = 0;
};

/// What the compiler's library exports for the runtime of its own version. It is no public
/// interface.
struct CalibratorModule {
  static constexpr const char* kSymbol = "npu_private_calibrator";

  const char* (*version)();
  /// `options` are words of `npu compile`. Callers with the same model and options share one.
  std::shared_ptr<Calibrator> (*open)(const ModelFile& file,
                                      const std::vector<std::string>& options);
};

}  // namespace npu
