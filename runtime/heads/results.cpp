#include "runtime/heads/results.h"

#include "runtime/arithmetic/transfer.h"
#include "runtime/support/error.h"

namespace npu {

void Results::borrow(const std::shared_ptr<const Model>& model, const Memory& device) {
  if (model != model_) {
    model_ = model;
    kept_ = result_tensors(*model);
    copies_.resize(kept_.size());
    addresses_.assign(model->tensors.size(), nullptr);
    host_outputs.clear();
    output_session.reset();
  }
  for (const int tensor : kept_) addresses_[tensor] = device.addresses[tensor];
}

void Results::keep_only_proposals() {
  for (const int tensor : kept_) addresses_[tensor] = nullptr;
  is_decoded = true;
}

void Results::keep(const std::shared_ptr<const Model>& model, const Memory& device) {
  borrow(model, device);
  for (std::size_t i = 0; i < kept_.size(); ++i) {
    const std::uint8_t* bytes = device.addresses[kept_[i]];
    if (bytes == nullptr) continue;
    copies_[i].assign(bytes, bytes + model->tensors[kept_[i]].size_in_bytes());
    addresses_[kept_[i]] = copies_[i].data();
  }
}

void Results::require_boxes_above(float score) const {
  if (score >= least_score) return;
  throw Error(fmt::format("the run left out the boxes that score up to {}", least_score),
              "Have the stream skip fewer, or none.");
}

void Results::read_output(const Output& output, Array& array) const {
  if (output.source == Output::Source::kDevice) {
    download(output.port, output.concatenation, memory(), array);
    return;
  }
  array = host_outputs.at(output.port.name);
  if (array.type != output.port.type && working_type(output.port.type) == array.type) {
    array = array.converted(output.port.type);
  }
}

}  // namespace npu
