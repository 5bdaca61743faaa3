// The device, and the one symbol of the module.

#include <algorithm>
#include <cmath>

#include "runtime/devices/cuda/batcher.h"
#include "runtime/devices/cuda/loader.h"
#include "runtime/devices/cuda/picture_uploader.h"
#include "runtime/devices/layer_copies.h"

namespace npu::cuda {
namespace {

/// A model's weights and tensors on the GPU, and the queue of frames that wait to use them.
struct LoadedModel {
  LoadedModel(const Gpu& gpu, const Model& model, BatchCounters& counters)
      : plan(make_plan(model)), executor(gpu, model, plan), batcher(executor, counters) {}

  Plan plan;
  Executor executor;
  Batcher batcher;
};

/// A little below the logit of the score, so that no rounding on the way can lose a candidate.
float least_logit(double score) {
  return static_cast<float>(std::log(score / (1 - score)) - 0.01);
}

/// One stream's pinned memory on the host. Making it needs a Gpu::Scope.
class CudaActivations final : public Activations {
 public:
  CudaActivations(const Gpu& gpu, const Model& model, std::shared_ptr<LoadedModel> loaded)
      : loaded_(std::move(loaded)),
        gpu_(gpu),
        model_(model),
        plan_(loaded_->plan),
        uploader_(gpu_, model_, plan_),
        found_(gpu_, plan_.decoding ? kMostProposals * sizeof(Proposal) : 0) {
    pin_tensors();
  }

  [[nodiscard]] Memory memory() const override { return {model_.tensors, shown_}; }

  void run(Pass& pass) override {
    if (plan_.decoding) pass.least_score = std::clamp(pass.wanted_score, 0.0F, 1.0F);
    Request request = start_request(pass.segment, pass.least_score);
    std::optional<LayerCopies> copies;
    if (pass.observer) request.observed = copies.emplace(model_, pass.segment).addresses();
    pass.picture != nullptr ? submit_picture(*pass.picture, request) : submit(request);
    if (copies) copies->show(pass.observer);
    if (request.is_decoded()) pass.proposals = &proposals_;
  }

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

  [[nodiscard]] Request start_request(int segment, float threshold) const {
    Request request{segment, addresses_};
    if (threshold > 0 && segment + 1 == std::ssize(model_.segments)) {
      request.slot = {.proposals = found_.address(),
                      .threshold = threshold,
                      .least_logit = least_logit(threshold)};
    }
    return request;
  }

  void submit_picture(const Picture& picture, Request& request) {
    const Gpu::Scope scope(gpu_);
    try {
      uploader_.send(picture, request);
      submit(request);
    } catch (...) {
      uploader_.drain();
      throw;
    }
  }

  void submit(Request& request) {
    loaded_->batcher.run(request);
    for (const int tensor : plan_.segments[request.segment].undecoded)
      shown_[tensor] = request.is_decoded() ? nullptr : addresses_[tensor];
    if (!request.is_decoded()) return;
    // The GPU's threads list the proposals in any order.
    proposals_.assign(found_.data<Proposal>(), found_.data<Proposal>() + request.slot.found);
    std::ranges::sort(proposals_, {}, [](const Proposal& proposal) {
      return std::pair(proposal.candidate.cell, proposal.candidate.class_id);
    });
  }

  std::shared_ptr<LoadedModel> loaded_;
  const Gpu& gpu_;
  const Model& model_;
  const Plan& plan_;
  PictureUploader uploader_;
  PinnedBuffer found_;
  PinnedBuffer pinned_;
  std::vector<std::uint8_t*> addresses_;
  std::vector<std::uint8_t*> shown_;  ///< The addresses of what the last run brought to the host.
  std::vector<Proposal> proposals_;
};

/// Between a model's segments its tensors stay on the GPU, where another stream would overwrite
/// them. A model with host nodes is therefore loaded for each stream, and runs in no batches.
class CudaDevice final : public Device {
 public:
  CudaDevice(std::shared_ptr<const Gpu> gpu, const Model& model)
      : Device({"cuda", std::string(gpu->name()), true,
                model.segments.size() == 1 && !model.segments[0].host}),
        gpu_(std::move(gpu)),
        model_(model),
        shared_(info.runs_batches ? load() : nullptr) {}

  [[nodiscard]] std::unique_ptr<Activations> allocate(ThreadTeam& /*team*/) const override {
    const Gpu::Scope scope(*gpu_);
    return std::make_unique<CudaActivations>(*gpu_, model_, shared_ ? shared_ : load());
  }

 private:
  [[nodiscard]] std::shared_ptr<LoadedModel> load() const {
    const Gpu::Scope scope(*gpu_);
    return std::make_shared<LoadedModel>(*gpu_, model_, counters);
  }

  std::shared_ptr<const Gpu> gpu_;
  const Model& model_;
  std::shared_ptr<LoadedModel> shared_;
};

std::unique_ptr<Device> open_on_gpu(const Model& model) {
  return std::make_unique<CudaDevice>(Gpu::open(), model);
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
