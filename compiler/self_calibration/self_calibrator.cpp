#include "compiler/self_calibration/self_calibrator.h"

#include <atomic>
#include <condition_variable>

#include "compiler/self_calibration/background.h"
#include "compiler/self_calibration/cache.h"
#include "compiler/self_calibration/drift.h"
#include "compiler/self_calibration/source_model.h"
#include "compiler/support/memory.h"

namespace npu {
namespace {

using Clock = std::chrono::steady_clock;

/// The samples are chosen among this many frames. Trials need fewer.
constexpr int kGatheredFrames = 96;
constexpr int kSearchedFrames = 24;
/// After a failure, the next attempt waits this many times as long as that one took, and then
/// twice as long each time.
constexpr int kFirstPause = 4;
constexpr std::chrono::minutes kLongestPause{30};
/// Each recalibration allows more loss, so that a model which cannot do better comes to rest.
constexpr double kToleranceGrowth = 1.25;
constexpr double kMostTolerance = 2.5;
constexpr std::size_t kKeptWarnings = 32;

/// Keeps a compilation's warnings until its result is taken, and cancels it with a stop token.
class WarningCollector final : public Reporter {
 public:
  explicit WarningCollector(const std::stop_token& stop)
      : cancel_(stop, [this] { cancellation.request_stop(); }) {}

  void warn(const std::string& text) override { warnings.push_back(text); }

  std::vector<std::string> warnings;

 private:
  std::stop_callback<std::function<void()>> cancel_;
};

/// Most static objects of the compiler and of ONNX Runtime are made in the first compilation.
void note_first_compilation() {
  static std::atomic_flag is_noted;
  if (!is_noted.test_and_set()) Background::stop_at_exit();
}

class SelfCalibrator final : public Calibrator {
 public:
  explicit SelfCalibrator(SourceModel source) : source_(std::move(source)) {
    if (std::optional<Compilation> cached = load_cached(source_.key());
        cached && cached->model.preprocessing) {
      adopt_calibrated(std::move(*cached));
      return;
    }
    WarningCollector reporter({});
    adopt_float(source_.compile_untried(reporter), reporter);
    note_first_compilation();
    const std::lock_guard lock(mutex_);
    if (state_.stage == Stage::kGathering && source_.has_samples()) start_calibration();
  }

  State state() const override {
    const std::lock_guard lock(mutex_);
    return state_;
  }

  void observe(const Frame& frame, const std::stop_token& stop) override {
    try_first_frame(frame, stop);
    const std::lock_guard lock(mutex_);
    if (is_busy_ || Clock::now() < pause_end_) return;
    if (state_.stage == Stage::kInteger) {
      const CheckSchedule::Need need = schedule_.consider(frame);
      if (need == CheckSchedule::Need::kNone) return;
      start([this, need, image = copy_for_model(frame, input_)](WarningCollector& reporter) {
        check(image, need == CheckSchedule::Need::kCheckNewScene, reporter);
      });
      return;
    }
    sampler_.offer(frame, input_);
    if (state_.stage != Stage::kSearching) {
      state_.stage = Stage::kGathering;
      if (sampler_.offered() >= kGatheredFrames) start_calibration();
    } else if (sampler_.offered() >= kSearchedFrames) {
      start([this, frames = sampler_.take()](WarningCollector& reporter) {
        if (!search(frames, reporter)) pause();
      });
    }
  }

  bool wait(std::chrono::milliseconds time) override {
    std::unique_lock lock(mutex_);
    return !ended_.wait_for(lock, time, [&] { return state_.stage != Stage::kCompiling; });
  }

  std::vector<std::string> warnings_after(std::size_t& seen) const override {
    const std::lock_guard lock(mutex_);
    const auto fresh =
        std::min(warning_count_ - std::exchange(seen, warning_count_), warnings_.size());
    return {warnings_.end() - static_cast<std::ptrdiff_t>(fresh), warnings_.end()};
  }

 private:
  // These three need the mutex held.

  void add_warning(const std::string& text) {
    if (std::ranges::count(warnings_, text) > 0) return;
    if (warnings_.size() == kKeptWarnings) warnings_.pop_front();
    warnings_.push_back(text);
    ++warning_count_;
  }

  void start(std::function<void(WarningCollector&)> work) {
    is_busy_ = true;
    started_ = Clock::now();
    background_.start([this, work = std::move(work)](const std::stop_token& stop) mutable {
      try {
        WarningCollector reporter(stop);
        std::exchange(work, nullptr)(reporter);
      } catch (const Cancelled&) {
        return;
      } catch (const std::exception&) {
        give_up(current_error());
      }
      const std::lock_guard lock(mutex_);
      is_busy_ = false;
      ended_.notify_all();
    });
  }

  void start_calibration() {
    state_.stage = Stage::kCompiling;
    start([this, frames = sampler_.take()](WarningCollector& reporter) {
      calibrate(frames, reporter);
    });
  }

  // The rest takes the mutex itself, and holds it only briefly.

  void warn(const std::string& text) {
    const std::lock_guard lock(mutex_);
    add_warning(text);
  }

  void pause() {
    const std::lock_guard lock(mutex_);
    pause_ = std::min<Clock::duration>(
        std::max(2 * pause_, kFirstPause * (Clock::now() - started_)), kLongestPause);
    pause_end_ = Clock::now() + pause_;
  }

  void give_up(const Error& error) {
    return_free_memory();
    pause();
    const std::lock_guard lock(mutex_);
    const bool was_checking = state_.stage == Stage::kInteger;
    if (state_.stage == Stage::kCompiling) state_.stage = Stage::kFloat;
    add_warning(fmt::format(
        "{}, and will be tried again later: {}. {}",
        was_checking ? "the model could not be checked against float" : "the model stays in float",
        error.what(), error.advice()));
  }

  void adopt_float(Compilation made, const WarningCollector& reporter) {
    const std::optional<Preprocessing> input = find_picture_input(made.model);
    const std::optional<Error> gap = source_.find_gap(made.model);
    const std::optional<Preprocessing>& steps = made.model.preprocessing;
    // The sampler keeps 8 bits of a pixel, and no tensors.
    const bool is_final = !input || (steps && steps->takes_deep_pixels() && !source_.has_samples());
    const std::lock_guard lock(mutex_);
    input_ = input.value_or(Preprocessing());
    state_ = {is_final ? Stage::kFloat
              : gap    ? Stage::kSearching
                       : Stage::kGathering,
              std::make_shared<const std::string>(std::move(made.bytes)), gap};
    pause_ = {};
    pause_end_ = is_final ? Clock::time_point::max() : Clock::time_point();
    for (std::size_t i = 0; !gap && i < reporter.warnings.size(); ++i)
      add_warning(reporter.warnings[i]);
  }

  void adopt_calibrated(Compilation made) {
    meter_.reset();
    twin_.reset();
    calibrated_ = std::make_shared<const Model>(std::move(made.model));
    const bool is_float = calibrated_->layers.empty();
    const std::lock_guard lock(mutex_);
    input_ = *calibrated_->preprocessing;
    state_ = {is_float ? Stage::kFloat : Stage::kInteger,
              std::make_shared<const std::string>(std::move(made.bytes))};
    schedule_ = {};
    pause_ = {};
    if (is_float || input_.takes_deep_pixels()) pause_end_ = Clock::time_point::max();
  }

  /// Returns whether the frames have shown all that was missing.
  bool search(const std::vector<SharedImage>& frames, WarningCollector& reporter) try {
    Compilation made = source_.compile_in_float(frames, reporter);
    if (source_.find_gap(made.model)) return false;
    if (frames.size() == 1 && made.model.preprocessing) {
      reporter.warn(fmt::format(
          "until it is compiled, the model's head and its preprocessing ({}) rest on one frame",
          describe(*made.model.preprocessing)));
    }
    adopt_float(std::move(made), reporter);
    return true;
  } catch (const Error&) {
    return false;  // The state's obstacle tells the user what to give.
  }

  /// The caller waits for this, so that the model can answer from its first frame on.
  void try_first_frame(const Frame& frame, const std::stop_token& stop) try {
    const std::lock_guard turn(first_frame_mutex_);
    if (std::exchange(has_seen_frame_, true) || state().stage != Stage::kSearching) return;
    WarningCollector reporter(stop);
    search({copy_for_model(frame, input_)}, reporter);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): later frames go on searching.
  }

  void calibrate(const std::vector<SharedImage>& frames, WarningCollector& reporter) {
    Compilation made = source_.compile_calibrated(frames, reporter);
    if (const std::optional<Error> gap = source_.find_gap(made.model)) throw Error(*gap);
    try {
      if (source_.is_unchanged()) store_cached(source_.key(), made.bytes);
    } catch (const Error& error) {
      reporter.warn(fmt::format(
          "the compiled model is not cached, so the next start compiles it again: {}. Set "
          "XDG_CACHE_HOME to a folder that is writable",
          error.what()));
    }
    for (const std::string& text : reporter.warnings) warn(text);
    return_free_memory();
    adopt_calibrated(std::move(made));
  }

  void check(const SharedImage& image, bool is_new_scene, WarningCollector& reporter) {
    if (!meter_) {
      Compilation twin = source_.compile_twin(*calibrated_, image, reporter);
      note_first_compilation();
      twin_ = std::make_shared<const std::string>(std::move(twin.bytes));
      meter_.emplace(calibrated_, std::make_shared<const Model>(std::move(twin.model)), tolerance_);
      return_free_memory();
    }
    if (is_new_scene) meter_->forget();
    const Clock::time_point start = Clock::now();
    const DriftMeter::Finding finding = meter_->check(image->frame());
    const std::lock_guard lock(mutex_);
    schedule_.note(Clock::now() - start, finding == DriftMeter::Finding::kSuspect);
    if (finding != DriftMeter::Finding::kDrifted) return;
    add_warning(fmt::format(
        "the scene has outgrown the model's ranges: {}. It runs in float, and calibrates again",
        meter_->complaint()));
    tolerance_ = std::min(tolerance_ * kToleranceGrowth, kMostTolerance);
    state_ = {Stage::kGathering, twin_};
    sampler_.offer(image->frame(), input_);
  }

  const SourceModel source_;
  std::mutex first_frame_mutex_;
  bool has_seen_frame_ = false;

  mutable std::mutex mutex_;
  std::condition_variable ended_;
  State state_;
  Preprocessing input_;  ///< Only its size and its depth are used.
  FrameSampler sampler_;
  CheckSchedule schedule_;
  bool is_busy_ = false;
  Clock::time_point started_;
  Clock::duration pause_{};
  Clock::time_point pause_end_;  ///< Until then, frames are ignored.
  std::deque<std::string> warnings_;
  std::size_t warning_count_ = 0;

  // Only the job uses these.
  std::shared_ptr<const Model> calibrated_;
  std::shared_ptr<const std::string> twin_;
  std::optional<DriftMeter> meter_;
  double tolerance_ = 1;

  Background background_;  ///< The last, so that its job ends before anything else goes.
};

}  // namespace

std::shared_ptr<Calibrator> open_calibrator(const ModelFile& file,
                                            const std::vector<std::string>& options) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Calibrator>> calibrators;
  static std::once_flag once;
  std::call_once(once, Background::stop_at_exit);

  SourceModel source(file, options);
  const std::lock_guard lock(mutex);
  std::erase_if(calibrators, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Calibrator>& known = calibrators[source.key()];
  std::shared_ptr<Calibrator> shared = known.lock();
  if (!shared) known = shared = std::make_shared<SelfCalibrator>(std::move(source));
  return shared;
}

}  // namespace npu
