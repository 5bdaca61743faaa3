#include "runtime/devices/cuda/picture_uploader.h"

namespace npu::cuda {

void PictureUploader::send(const Picture& picture, Request& request) {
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

}  // namespace npu::cuda
