// The device, and the one symbol of the module.

#include <algorithm>
#include <cmath>

#include "runtime/devices/cuda/batcher.h"
#include "runtime/devices/cuda/module.h"
#include "runtime/devices/cuda/picture_lane.h"
#include "runtime/devices/layer_copies.h"

namespace npu::cuda {
namespace {

/// What a device shares with its forks.
struct Engine {
  Engine(std::shared_ptr<const Gpu> opened, const Model& given)
      : gpu(std::move(opened)),
        model(given),
        plan(make_plan(given)),
        executor(*gpu, given, plan),
        batcher(executor) {}

  std::shared_ptr<const Gpu> gpu;
  const Model& model;
  Plan plan;
  Executor executor;
  Batcher batcher;
};

/// A little below the logit of the score, so that no rounding on the way can lose a candidate.
float least_logit(double score) {
  return static_cast<float>(std::log(score / (1 - score)) - 0.01);
}

/// One stream's end of the engine: its memory on the host. Making it needs a Gpu::Scope.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(std::shared_ptr<Engine> engine)
      : engine_(std::move(engine)),
        gpu_(*engine_->gpu),
        model_(engine_->model),
        plan_(engine_->plan),
        lane_(gpu_, model_, plan_),
        found_(gpu_, plan_.decoding ? kMostProposals * sizeof(Proposal) : 0) {
    pin_tensors();
  }

  [[nodiscard]] std::string_view name() const override { return "cuda"; }
  [[nodiscard]] std::string_view variant() const override { return gpu_.name(); }
  [[nodiscard]] Memory memory() const override { return {model_.tensors, shown_}; }

  void run(int segment, const Observer& observer) override {
    Request request = start_request(segment);
    if (!observer) {
      submit(request);
      return;
    }
    LayerCopies copies(model_, segment);
    request.observed = copies.addresses();
    submit(request);
    copies.show(observer);
  }

  [[nodiscard]] bool takes_pictures() const override { return true; }

  void run_picture(const Picture& picture) override {
    const Gpu::Scope scope(gpu_);
    Request request = start_request(0);
    try {
      lane_.send(picture, request);
      submit(request);
    } catch (...) {
      lane_.drain();
      throw;
    }
  }

  float skip_boxes_up_to(float score) override {
    threshold_ = plan_.decoding && score > 0 ? std::min(score, 1.0F) : 0;
    return threshold_;
  }

  [[nodiscard]] const std::vector<Proposal>* proposals() const override {
    return is_decoded_ ? &proposals_ : nullptr;
  }

  /// Between a model's segments, its tensors stay on the GPU, where another stream would overwrite
  /// them.
  [[nodiscard]] std::unique_ptr<Device> fork() const override {
    if (model_.segments.size() != 1 || model_.segments[0].host) return nullptr;
    const Gpu::Scope scope(gpu_);
    return std::make_unique<CudaDevice>(engine_);
  }

  [[nodiscard]] BatchTimes batch_times() const override { return engine_->batcher.times(); }

 private:
  void pin_tensors() {
    std::vector<int> tensors = leaving_tensors(model_);
    for (const Traffic& traffic : plan_.segments)
      tensors.insert(tensors.end(), traffic.uploads.begin(), traffic.uploads.end());
    std::map<int, std::int64_t> offsets;
    std::int64_t size = 0;
    for (const int tensor : tensors) {
      if (offsets.try_emplace(tensor, size).second)
        size += round_up<std::int64_t>(model_.tensors[tensor].size_in_bytes(), kChunkBytes);
    }
    pinned_ = PinnedBuffer(gpu_, size);
    addresses_.resize(model_.tensors.size());
    for (const auto& [tensor, offset] : offsets) {
      addresses_[tensor] = pinned_.data() + offset;
      std::ranges::copy(model_.tensors[tensor].constant, addresses_[tensor]);
    }
    shown_ = addresses_;
  }

  [[nodiscard]] Request start_request(int segment) const {
    Request request{segment, addresses_};
    if (threshold_ > 0 && segment + 1 == std::ssize(model_.segments)) {
      request.slot = {.proposals = found_.address(),
                      .threshold = threshold_,
                      .least_logit = least_logit(threshold_)};
    }
    return request;
  }

  void submit(Request& request) {
    engine_->batcher.run(request);
    is_decoded_ = request.is_decoded();
    for (const int tensor : plan_.segments[request.segment].undecoded)
      shown_[tensor] = is_decoded_ ? nullptr : addresses_[tensor];
    if (!is_decoded_) return;
    // The GPU's threads list them in any order.
    proposals_.assign(found_.data<Proposal>(), found_.data<Proposal>() + request.slot.found);
    std::ranges::sort(proposals_, {}, [](const Proposal& proposal) {
      return std::pair(proposal.candidate.cell, proposal.candidate.class_id);
    });
  }

  std::shared_ptr<Engine> engine_;
  const Gpu& gpu_;
  const Model& model_;
  const Plan& plan_;
  PictureLane lane_;
  PinnedBuffer found_;
  PinnedBuffer pinned_;
  std::vector<std::uint8_t*> addresses_;
  std::vector<std::uint8_t*> shown_;  ///< Without those that the last run left on the GPU.
  float threshold_ = 0;
  bool is_decoded_ = false;
  std::vector<Proposal> proposals_;
};

std::unique_ptr<Device> open_on_gpu(const Model& model) {
  const std::shared_ptr<const Gpu> gpu = Gpu::open();
  const Gpu::Scope scope(*gpu);
  return std::make_unique<CudaDevice>(std::make_shared<Engine>(gpu, model));
}

std::string name_gpu() {
  const std::shared_ptr<const Gpu> gpu = Gpu::open();
  return fmt::format("{} (sm_{}), with a driver for CUDA {}", gpu->name(), gpu->capability(),
                     driver_version());
}

}  // namespace

const Module* npu_cuda_module() {
  static constexpr Module kModule{open_on_gpu, name_gpu};
  return &kModule;
}

}  // namespace npu::cuda
