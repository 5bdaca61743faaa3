#include "runtime/engine/stream.h"

#include <utility>

#include "runtime/arithmetic/transfer.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

/// Sizes of 1 do not change where an element lies, so a missing batch axis is no fault.
Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

void check_input(ElementType type, const Shape& shape, const Port& port) {
  if (squeezed(shape) == squeezed(port.shape) &&
      (type == ElementType::kString) == (port.type == ElementType::kString))
    return;
  throw Error(fmt::format("the input \"{}\" is {} {}, but was given {} {}", port.name,
                          traits(port.type).name, to_string(port.shape), traits(type).name,
                          to_string(shape)),
              "Give one sample, in the shape that the ONNX model takes.");
}

template <typename Inputs>
const auto& find_input(const Inputs& inputs, const Port& port) {
  const auto found = inputs.find(port.name);
  if (found != inputs.end()) return found->second;
  throw Error(fmt::format("the input \"{}\" is missing", port.name),
              "Give an array for each input, under its name.");
}

}  // namespace

Array conform(const Array& array, const Port& port) {
  check_input(array.type, array.shape, port);
  Array result = array.converted(working_type(port.type));
  result.shape = port.shape;
  return result;
}

Stream::Stream(std::shared_ptr<const Engine> engine)
    : engine_(std::move(engine)), model_(*engine_->model), team_(engine_->threads) {
  // Where a history can take their place, the activations may never be needed.
  if (!engine_->device->info.reuses) activations();
  if (const auto& steps = model_.preprocessing) picture_.emplace(model_, *steps, team_);
  for (const Layer& layer : model_.layers) macs_ += count_macs(model_, layer);
  const CellHead* head = model_.cell_head();
  const auto is_of_head = [](const Output& output) {
    return output.source == Output::Source::kHead;
  };
  if (head != nullptr && head->extras == CellHead::Extras::kNone &&
      std::ranges::all_of(model_.outputs, is_of_head))
    decoder_ = make_decoder(model_);
}

Activations& Stream::activations() {
  if (history_ != nullptr) return history_->prepare(engine_, team_);
  if (!activations_) activations_ = engine_->device->allocate(team_);
  return *activations_;
}

void Stream::run(const Frame& frame, Results& results, const TensorObserver& observer) {
  if (!picture_) {
    throw Error("the model takes tensors, not pictures",
                "Give arrays, or a .npy or .npz file. If it is a model of pictures, compile it "
                "again with its --mean and --std.");
  }
  add_other_inputs(*model_.preprocessing, model_.inputs, values_);
  if (engine_->device->info.takes_pictures && !observer) {
    if (const std::optional<Picture> picture = picture_->describe(frame, activations().memory())) {
      run_segments({picture_->direct_upload(), &*picture}, results, {});
      results.fit = picture->fit;
      return;
    }
  }
  const bool is_raw = picture_->is_raw(frame);
  const Fit fit = is_raw ? picture_->feed_raw(frame, values_)
                         : picture_->feed(frame, activations().memory(), values_);
  if (history_ != nullptr) history_->measure_light(frame);
  run_segments({is_raw ? nullptr : picture_->direct_upload()}, results, observer);
  results.fit = fit;
}

void Stream::run(const NamedArrays& inputs, Results& results, const TensorObserver& observer) {
  for (const Port& port : model_.inputs)
    values_[port.name] = conform(find_input(inputs, port), port);
  run_segments({}, results, observer);
}

void Stream::run(const NamedViews& inputs, Results& results) {
  DirectInputs given;
  for (const Port& port : model_.inputs) {
    ArrayView input = find_input(inputs, port);
    check_input(input.type, Shape(input.shape.begin(), input.shape.end()), port);
    input.shape = port.shape;
    const ElementType type = working_type(port.type);
    if (working_type(input.type) == type && !is_read_on_host(model_, port.name)) {
      given.in_place[port.name] = input;
    } else {
      values_[port.name] = Array(input, type);
    }
  }
  run_segments(given, results, {});
}

/// A head's tensors are large, and above a usual threshold it is quicker to decode than to copy
/// them.
void Stream::keep_results(const Memory& memory, Results& results) {
  constexpr float kLeastDecodedScore = 0.05F;
  if (!decoder_ || results.is_decoded || results.least_score < kLeastDecodedScore) {
    results.keep(engine_->model, memory);
    return;
  }
  results.borrow(engine_->model, memory);
  candidates_.clear();
  decoder_->find_candidates(results, results.least_score, candidates_);
  results.proposals.clear();
  for (const Candidate& candidate : candidates_)
    results.proposals.push_back({candidate, decoder_->box(results, candidate.cell)});
  results.keep_only_proposals();
}

void Stream::run_host(const OnnxSession& host) {
  try {
    for (auto& [name, array] : host.run(values_)) values_[name] = std::move(array);
  } catch (const OnnxRuntimeError& error) {
    throw Error(fmt::format("a host node fails on this input: {}", error.what()),
                "Check that the ONNX model itself runs on it.");
  }
}

void Stream::run_segments(const DirectInputs& given, Results& results,
                          const TensorObserver& observer) {
  const Memory memory = activations().memory();
  skipped_macs_ = 0;
  for (int i = 0; i < std::ssize(model_.segments); ++i) {
    const Segment& segment = model_.segments[i];
    if (engine_->hosts[i]) run_host(*engine_->hosts[i]);
    for (const Upload& target : segment.uploads) {
      if (const auto found = given.in_place.find(target.name); found != given.in_place.end()) {
        upload(found->second, target, memory);
      } else if (&target != given.made) {
        upload(values_[target.name].view(), target, memory);
      }
      if (observer) observer(target.view.tensor, memory);
    }
    Pass pass{i, observer, i == 0 ? given.picture : nullptr, wanted_score_, computed_shares_};
    if (history_ != nullptr) history_->fill(pass);
    activations().run(pass);
    skipped_macs_ += pass.skipped_macs;
    results.least_score = pass.least_score;
    results.is_decoded = pass.proposals != nullptr;
    if (results.is_decoded) results.proposals = *pass.proposals;
    for (const Download& source : segment.downloads) {
      download(source.port, source.concatenation, memory, values_[source.port.name]);
    }
  }
  keep_results(memory, results);
  const std::optional<Preprocessing>& steps = model_.preprocessing;
  results.fit = steps ? fit_picture(*steps, steps->width, steps->height) : Fit{};
  for (const Output& output : model_.outputs) {
    if (output.source != Output::Source::kHost) continue;
    results.host_outputs[output.port.name] = values_[output.port.name];
  }
  if (history_ != nullptr) history_->note(results);
}

}  // namespace npu
