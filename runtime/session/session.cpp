#include "runtime/session/session.h"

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

Session::Session(std::shared_ptr<const Model> model, const SessionOptions& options)
    : model_(std::move(model)),
      pool_(options.threads > 0 ? options.threads : available_processors()),
      device_(open_device(options.device, *model_, pool_)) {
  prepare_host();
}

Session::Session(std::unique_ptr<Device> fork, std::shared_ptr<const Model> model)
    : model_(std::move(model)), pool_(1), device_(std::move(fork)) {
  prepare_host();
}

std::unique_ptr<Session> Session::fork() const {
  std::unique_ptr<Device> device = device_->fork();
  return std::unique_ptr<Session>(device ? new Session(std::move(device), model_) : nullptr);
}

void Session::prepare_host() {
  if (const auto& steps = model_->preprocessing) picture_.emplace(*model_, *steps, pool_);
  try {
    for (const Segment& segment : model_->segments) {
      hosts_.push_back(segment.host
                           ? std::make_unique<OnnxSession>(segment.host->onnx, threads(), true)
                           : nullptr);
    }
  } catch (const OnnxRuntimeError& error) {
    throw Error(fmt::format("ONNX Runtime {} refuses the binary's host nodes: {}",
                            onnx_runtime_version(), error.what()),
                "Install the ONNX Runtime that the compiler had, or compile the model here.");
  }
}

void Session::run(const Frame& frame, Results& results, const Observer& observer) {
  if (!picture_) {
    throw Error("the model takes tensors, not pictures",
                "Give arrays, or a .npy or .npz file. `npu inspect` lists the inputs.");
  }
  if (device_->takes_pictures() && !observer) {
    if (const std::optional<Picture> picture = picture_->describe(frame, device_->memory())) {
      run_segments({picture_->direct_upload(), &*picture}, results, {});
      results.fit = picture->fit;
      return;
    }
  }
  const bool is_raw = picture_->is_raw(frame);
  const Fit fit = is_raw ? picture_->feed_raw(frame, values_)
                         : picture_->feed(frame, device_->memory(), values_);
  run_segments({is_raw ? nullptr : picture_->direct_upload()}, results, observer);
  results.fit = fit;
}

void Session::run(const NamedArrays& inputs, Results& results, const Observer& observer) {
  for (const Port& port : model_->inputs)
    values_[port.name] = conform(find_input(inputs, port), port);
  run_segments({}, results, observer);
}

void Session::run(const NamedViews& inputs, Results& results) {
  Given given;
  for (const Port& port : model_->inputs) {
    ArrayView input = find_input(inputs, port);
    check_input(input.type, Shape(input.shape.begin(), input.shape.end()), port);
    input.shape = port.shape;
    const ElementType type = working_type(port.type);
    if (working_type(input.type) == type && !is_read_on_host(*model_, port.name)) {
      given.in_place[port.name] = input;
    } else {
      values_[port.name] = Array(input, type);
    }
  }
  run_segments(given, results, {});
}

void Session::run_host(std::size_t segment) {
  try {
    for (auto& [name, array] : hosts_[segment]->run(values_)) values_[name] = std::move(array);
  } catch (const OnnxRuntimeError& error) {
    throw Error(fmt::format("a host node fails on this input: {}", error.what()),
                "Check that the ONNX model itself runs on it.");
  }
}

void Session::run_segments(const Given& given, Results& results, const Observer& observer) {
  const Memory memory = device_->memory();
  for (int i = 0; i < std::ssize(model_->segments); ++i) {
    const Segment& segment = model_->segments[i];
    if (hosts_[i]) run_host(i);
    for (const Upload& target : segment.uploads) {
      if (const auto found = given.in_place.find(target.name); found != given.in_place.end()) {
        upload(found->second, target, memory);
      } else if (&target != given.made) {
        upload(values_[target.name].view(), target, memory);
      }
      if (observer) observer(target.view.tensor, memory);
    }
    i == 0 && given.picture != nullptr ? device_->run_picture(*given.picture)
                                       : device_->run(i, observer);
    for (const Download& source : segment.downloads) {
      download(source.port, source.mosaic, memory, values_[source.port.name]);
    }
  }
  results.keep(model_, memory);
  results.least_score = least_score_;
  results.is_decoded = device_->proposals() != nullptr;
  if (results.is_decoded) results.proposals = *device_->proposals();
  const std::optional<Preprocessing>& steps = model_->preprocessing;
  results.fit = steps ? fit_picture(*steps, steps->width, steps->height) : Fit{};
  for (const Output& output : model_->outputs) {
    if (output.source != Output::Source::kHost) continue;
    results.host_outputs[output.port.name] = values_[output.port.name];
  }
}

}  // namespace npu
