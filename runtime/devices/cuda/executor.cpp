#include "runtime/devices/cuda/executor.h"

#include <algorithm>

namespace npu::cuda {
namespace {

/// Two warps for each of a multiprocessor's schedulers, so that one computes while the other loads.
constexpr int kWarpsPerMultiprocessor = 8;

}  // namespace

Executor::Executor(const Gpu& gpu, const Model& model, Plan& plan)
    : gpu_(gpu),
      model_(model),
      plan_(plan),
      stream_(gpu),
      started_(gpu, CU_EVENT_DEFAULT),
      ended_(gpu, CU_EVENT_DEFAULT),
      busy_warps_(kWarpsPerMultiprocessor *
                  gpu.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
      constants_(gpu, plan.constants.size()),
      tensors_(gpu, plan.frame_bytes),
      slots_(gpu, kMostFrames * sizeof(Slot)),
      host_slots_(gpu, kMostFrames * sizeof(Slot)),
      bases_{tensors_.address(), constants_.address(), slots_.address()} {
  const std::vector<std::uint8_t> constants = std::move(plan.constants);
  try {
    stream_.copy_up(constants_.address(), constants.data(), constants.size());
    stream_.finish();
  } catch (const Error&) {
    stream_.drain();
    throw;
  }
}

void Executor::run(std::span<Request* const> requests, BatchCounters& counters) {
  const Gpu::Scope scope(gpu_);
  try {
    make_room(requests.size());
    for (; !requests.empty(); ++counters.batches) {
      const std::size_t frames = std::min<std::size_t>(requests.size(), bases_.capacity);
      counters.milliseconds += run_batch(requests.first(frames));
      counters.frames += static_cast<std::int64_t>(frames);
      requests = requests.subspan(frames);
    }
  } catch (...) {
    stream_.drain();
    throw;
  }
}

void Executor::make_room(std::size_t frames) {
  while (may_grow_ && bases_.capacity < std::min(frames, kMostFrames)) {
    try {
      tensors_ = DeviceBuffer(gpu_, 2 * plan_.frame_bytes * bases_.capacity);
      graphs_.clear();
      bases_.tensors = tensors_.address();
      bases_.capacity *= 2;
    } catch (const OutOfMemory&) {
      may_grow_ = false;
    }
  }
}

float Executor::run_batch(std::span<Request* const> batch) {
  send(batch);
  compute(batch);
  fetch(batch);
  return ended_.milliseconds_since(started_);
}

void Executor::send(std::span<Request* const> batch) {
  bool has_pictures = false;
  for (std::size_t frame = 0; frame < batch.size(); ++frame) {
    const Request& request = *batch[frame];
    host_slots_.data<Slot>()[frame] = request.slot;
    for (const int tensor : plan_.segments[request.segment].uploads) {
      if (tensor == request.picture_tensor) {
        stream_.await(*request.picture_is_up);
        has_pictures = true;
      } else {
        stream_.copy_up(plan_.places[tensor].address(bases_, frame), request.addresses[tensor],
                        model_.tensors[tensor].size_in_bytes());
      }
    }
  }
  stream_.copy_up(bases_.slots, host_slots_.data(), batch.size() * sizeof(Slot));
  if (has_pictures) stream_.launch(*plan_.preprocessing, bases_, batch.size());
}

std::vector<Launch> Executor::list_launches(Interval layers, std::size_t frames) const {
  std::vector<Launch> launches;
  for (std::int64_t layer = layers.first; layer < layers.end; ++layer) {
    for (const Step& step : plan_.layers[layer])
      launches.push_back(step(busy_warps_ / static_cast<int>(frames)));
  }
  return launches;
}

void Executor::compute(std::span<Request* const> batch) {
  const Interval layers = layers_of(model_, batch[0]->segment);
  const std::size_t frames = batch.size();
  const auto observes = [](const Request* request) { return !request->observed.empty(); };
  if (layers.size() > 0 && std::ranges::none_of(batch, observes)) {
    const std::pair key(batch[0]->segment, frames);
    if (!graphs_.contains(key))
      graphs_.try_emplace(key, gpu_, list_launches(layers, frames), bases_, frames);
    stream_.record(started_);
    stream_.launch(graphs_.at(key));
  } else {
    stream_.record(started_);
    for (std::int64_t layer = layers.first; layer < layers.end; ++layer) {
      for (const Launch& launch : list_launches({layer, layer + 1}, frames))
        stream_.launch(launch, bases_, frames);
      for (std::size_t frame = 0; frame < frames; ++frame) {
        if (observes(batch[frame]))
          download(model_.layers[layer].output, frame, batch[frame]->observed);
      }
    }
  }
  stream_.record(ended_);
}

void Executor::download(int tensor, std::size_t frame,
                        std::span<std::uint8_t* const> addresses) const {
  stream_.copy_down(addresses[tensor], plan_.places[tensor].address(bases_, frame),
                    model_.tensors[tensor].size_in_bytes());
}

void Executor::fetch(std::span<Request* const> batch) {
  const Traffic& traffic = plan_.segments[batch[0]->segment];
  const auto download_all = [&](const std::vector<int>& tensors, std::size_t frame) {
    for (const int tensor : tensors) download(tensor, frame, batch[frame]->addresses);
  };
  const auto wants_proposals = [](const Request* request) { return request->slot.proposals != 0; };
  if (std::ranges::any_of(batch, wants_proposals)) {
    stream_.launch(*plan_.decoding, bases_, batch.size());
    stream_.copy_down(host_slots_.data(), bases_.slots, batch.size() * sizeof(Slot));
  }
  for (std::size_t frame = 0; frame < batch.size(); ++frame) {
    download_all(traffic.downloads, frame);
    if (!wants_proposals(batch[frame])) download_all(traffic.undecoded, frame);
  }
  stream_.finish();

  bool has_overflowed = false;
  for (std::size_t frame = 0; frame < batch.size(); ++frame) {
    batch[frame]->slot.found = host_slots_.data<Slot>()[frame].found;
    if (batch[frame]->slot.found <= kMostProposals) continue;
    download_all(traffic.undecoded, frame);
    has_overflowed = true;
  }
  if (has_overflowed) stream_.finish();
}

}  // namespace npu::cuda
