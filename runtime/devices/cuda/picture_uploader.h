#pragma once

#include "runtime/devices/cuda/executor.h"
#include "runtime/devices/cuda/plan/picture_packer.h"

namespace npu::cuda {

/// Uploads one stream's pictures, beside the batches of other streams. Every function here
/// needs a Gpu::Scope.
class PictureUploader {
 public:
  /// The arguments must outlive this object.
  PictureUploader(const Gpu& gpu, const Model& model, const Plan& plan)
      : gpu_(gpu), model_(model), plan_(plan), stream_(gpu), is_up_(gpu, CU_EVENT_DISABLE_TIMING) {}

  /// Starts the copy, and tells the request where to wait for it. The frame is not needed after.
  void send(const Picture& picture, Request& request) {
    const std::size_t size = packer_.arrange(picture, *model_.preprocessing);
    if (size > room_) {
      packed_ = PinnedBuffer(gpu_, size);
      copy_ = DeviceBuffer(gpu_, size);
      room_ = size;
    }
    packer_.write(picture, plan_.places[picture.tensor], model_.tensors[picture.tensor].bits,
                  packed_.data());
    stream_.copy_up(copy_.address(), packed_.data(), size);
    stream_.record(is_up_);
    request.slot.picture = copy_.address();
    request.picture_tensor = picture.tensor;
    request.picture_is_up = &is_up_;
  }

  /// Waits for the copy of a request that has failed.
  void drain() const { stream_.drain(); }

 private:
  const Gpu& gpu_;
  const Model& model_;
  const Plan& plan_;
  Stream stream_;
  Event is_up_;
  PicturePacker packer_;
  PinnedBuffer packed_;
  DeviceBuffer copy_;
  std::size_t room_ = 0;
};

}  // namespace npu::cuda
