// Finds a YOLO head's candidates and their boxes, in the host's own arithmetic. A thread looks at a
// cell.
#pragma once

#include "runtime/devices/cuda/kernels/access.cuh"
#include "runtime/devices/cuda/kernels/frames.h"

namespace npu::cuda {

NPU_DEVICE Box decode_box(const Bases& bases, const DecodedLevel& level, Index cell) {
  const Elements boxes(bases, level.boxes);
  const Index position = boxes.row(cell);
  const auto bins = static_cast<int>(boxes.channels() / 4);
  const Address start = level.boxes.place.address(bases, blockIdx.z);
  const BoxNumbers numbers = make_quad([&](int side) -> double {
    if (bins == 1) return static_cast<float>(boxes.at(position, side)) * level.box_scale;
    const Index first = position + side * bins;
    return boxes.bits() == 8
               ? level.functions.mean_bin(pointer<const std::uint8_t>(start) + first, bins)
               : level.functions.mean_bin(pointer<const std::uint16_t>(start) + first, bins);
  });
  const Index x = level.width.split(cell);
  return corners_of(level.geometry.centred(numbers, static_cast<int>(x), static_cast<int>(cell)));
}

NPU_KERNEL decode(Bases bases, DecodeArguments arguments) {
  Slot& slot = pointer<Slot>(bases.slots)[blockIdx.z];
  const DecodedLevel& level =
      pointer<const DecodedLevel>(bases.constants + arguments.levels.offset)[blockIdx.y];
  const Index cell = thread_index();
  if (slot.proposals == 0 || cell >= level.cells) return;
  const Elements classes(bases, level.classes);
  const Index position = classes.row(cell);
  const auto may_pass = [&](int logit) {
    return static_cast<float>(logit) * level.class_scale >= slot.least_logit;
  };
  int largest = -classes.zero_point();
  for (Index first = 0; first < classes.channels(); first += kQuad) {
    const Quad logits = classes.quad(position, first);
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      if (first + i < classes.channels()) largest = std::max(largest, logits[i]);
    }
  }
  if (!may_pass(largest)) return;

  double object = 1;
  if (level.has_objectness) {
    const Elements logits(bases, level.objectness);
    object = level.functions.objectness(logits.at(logits.row(cell), 0) + logits.zero_point());
  }
  if (static_cast<float>(object) <= slot.threshold) return;
  const Box box = decode_box(bases, level, cell);
#pragma unroll 1
  for (Index i = 0; i < classes.channels(); ++i) {
    const int logit = classes.at(position, i);
    if (!may_pass(logit)) continue;
    const auto score =
        static_cast<float>(object * level.functions.class_score(logit + classes.zero_point()));
    if (score <= slot.threshold) continue;
    const Index index = atomicAdd(&slot.found, 1U);
    if (index >= kMostProposals) return;
    pointer<Proposal>(slot.proposals)[index] = {
        {score, level.first_cell + static_cast<int>(cell), static_cast<int>(i)}, box};
  }
}

}  // namespace npu::cuda
