// A binary is refused, or else it runs, with the same bytes on every instruction set.
#include <cstdlib>
#include <cstring>

#include "runtime/accelerator/program.h"
#include "runtime/detections/json_line.h"
#include "runtime/devices/cpu/instruction_set.h"
#include "runtime/engine/stream.h"
#include "runtime/format/binary.h"
#include "runtime/heads/detector.h"
#include "runtime/heads/outputs.h"
#include "runtime/support/error.h"
#include "runtime/support/rounding.h"
#include "tests/fuzz/targets.h"
#include "tests/support/forced_instruction_set.h"
#include "tests/support/models.h"

namespace npu::test {
namespace {

constexpr std::size_t kHeaderSize = 32;
constexpr std::size_t kSizeAt = 16;
constexpr std::size_t kDescriptionSizeAt = 24;

void put_size(std::string& file, std::size_t at, std::uint64_t size) {
  std::memcpy(&file[at], &size, sizeof size);
}

std::string with_right_header(std::string file) {
  if (file.size() < kHeaderSize) return file;
  put_size(file, kSizeAt, file.size());
  mend_checksum(file);
  return file;
}

/// A valid model may rightly take minutes, and ONNX Runtime is not ours to test.
bool is_quick(const Model& model) {
  double work = 0;
  const auto add = [&](double each, const Shape& shape) {
    work += each * static_cast<double>(count_elements(shape));
  };
  for (const Port& input : model.inputs) add(1, input.shape);
  for (const Output& output : model.outputs)
    add(output.source == Output::Source::kHost ? 0 : 1, output.port.shape);
  for (const Tensor& tensor : model.tensors) add(1, tensor.shape);
  for (const Layer& layer : model.layers) {
    const Shape& shape = model.tensors[layer.output].shape;
    add(static_cast<double>(count_macs(model, layer)) / 8, {});
    for (const View& input : layer.inputs) add(1, input.shape());
    if (const auto* pool = std::get_if<MaxPool>(&layer.operation))
      add(pool->rows.size * pool->columns.size, shape);
    if (const auto* filter = std::get_if<Resample>(&layer.operation))
      add(filter->rows.count * filter->columns.count, shape);
  }
  for (const Segment& segment : model.segments) {
    if (segment.host) return false;
    for (const Download& download : segment.downloads) add(1, download.concatenation.shape);
  }
  if (const auto* head = model.cell_head())
    add(head->classes() + head->count_extras() + 5, {head->cells()});
  return work < 150'000;
}

std::string detect_as_json(const Results& results) {
  const Model& model = *results.model();
  if (!model.head) return "";
  Detector detector(results.model());
  std::vector<Annotation> found;
  for (const Detection& each :
       detector.detect(results, {model.thresholds.score, model.thresholds.iou, 4}))
    found.push_back(detector.annotate(results, each, model.labels));
  return json_line({}, results.fit.source_width, results.fit.source_height, found);
}

/// All that it gives for one made-up input.
std::string run_once(const std::shared_ptr<const Model>& model, const char* device) {
  Stream stream(model, {device, 1});
  Results results;
  Random random(1);
  std::vector<std::uint8_t> pixels(std::size_t{3} * 23 * 17);
  for (std::uint8_t& pixel : pixels) pixel = random.below(256);
  NamedArrays inputs;
  for (const Port& port : model->inputs) {
    Array& array = inputs[port.name] = Array(port.type, port.shape);
    for (int i = 0; !array.bytes.empty() && i < array.size(); ++i)
      array.set(i, random.uniform(-2, 2));
  }
  const auto run = [&] {
    model->preprocessing ? stream.run(Frame::packed(pixels.data(), 23, 17, 69, false), results)
                         : stream.run(inputs, results);
  };
  run();
  std::string all = detect_as_json(results);
  for (const auto& [name, array] : model_outputs(results))
    all.append(array.bytes.begin(), array.bytes.end());
  if (model->head) {
    stream.skip_boxes_up_to(model->thresholds.score);
    run();
    all += detect_as_json(results);
  }
  History history(Reuse::kLossy);
  stream.continue_from(&history);
  stream.skip_boxes_up_to(0);
  for (int frame = 0; frame < 2; ++frame) {
    pixels[0] += 99;
    for (auto& [name, array] : inputs) {
      if (!array.bytes.empty()) array.set(0, frame);
    }
    run();
  }
  for (const auto& [name, array] : model_outputs(results))
    all.append(array.bytes.begin(), array.bytes.end());
  return all;
}

}  // namespace

void fuzz_binary(std::string_view bytes) {
  const auto model =
      std::make_shared<const Model>(parse_binary(with_right_header(std::string(bytes)), "input"));
  if (!is_quick(*model)) return;
  std::optional<std::string> first;
  for (const cpu::InstructionSet* set : cpu::instruction_sets()) {
    if (!set->is_supported()) continue;
    const ForcedInstructionSet forced(set->name);
    const std::string own = run_once(model, "cpu");
    if (first.value_or(own) != own) std::abort();
    first = own;
  }
  if (accelerator::read_program(*model).target.sram_bytes <= 1 << 20) run_once(model, "sim");
}

std::string mutate_binary(std::string_view bytes, Random& random) {
  if (bytes.size() < kHeaderSize || random.below(500) == 0)
    return serialize_binary(random_model(2 * static_cast<int>(random.below(1000))));
  try {
    if (random.below(4) == 0) {
      Model model = parse_binary(with_right_header(std::string(bytes)), "input");
      if (model.schedule) model.schedule->bytes = mutate_message(model.schedule->bytes, random);
      return serialize_binary(model);
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the description is changed instead
  }
  std::uint64_t size = 0;
  std::memcpy(&size, &bytes[kDescriptionSizeAt], sizeof size);
  const std::string_view description = bytes.substr(kHeaderSize, size);
  const auto data_start = [](std::size_t end) { return round_up<std::size_t>(end, 64); };
  std::string file =
      std::string(bytes.substr(0, kHeaderSize)) + mutate_message(description, random);
  put_size(file, kDescriptionSizeAt, file.size() - kHeaderSize);
  file.resize(data_start(file.size()));
  return file.append(
      bytes.substr(std::min(data_start(kHeaderSize + description.size()), bytes.size())));
}

}  // namespace npu::test
