#include "cli/serve/frigate_detector.h"

#include <thread>

#include "cli/serve/frigate_tensor.h"

namespace npu::cli {
namespace {

using std::chrono::seconds;
using std::chrono::steady_clock;

constexpr std::size_t kLargestHeader = 4096;
constexpr std::size_t kMostSentModels = 4;
constexpr int kAnswerRows = 20;
using Answer = std::array<std::array<float, 6>, kAnswerRows>;

Json read_request_header(std::span<const std::string_view> parts) {
  const char* advice = "Send a JSON object, and then at most one more part.";
  if (parts.size() > 2) throw Error("the message has more than two parts", advice);
  if (parts[0].size() > kLargestHeader)
    throw Error(fmt::format("the header is larger than {} bytes", kLargestHeader), advice);
  Json header = Json::parse(parts[0], nullptr, false);
  if (!header.is_object()) throw Error("the header is no JSON object", advice);
  return header;
}

std::string read_model_name(const Json& header) {
  const auto name = header.find("model_name");
  if (name != header.end() && name->is_string()) return name->get<std::string>();
  throw Error("the header has no model_name", "Give the model's name as a string.");
}

}  // namespace

FrigateDetector::FrigateDetector(const RunArguments& arguments, Console& console)
    : arguments_(arguments), console_(console) {
  if (!arguments.binary.empty())
    report(own_.emplace_back(open(ModelFile::read(arguments.binary), "")));
}

FrigateDetector::Served FrigateDetector::open(const ModelFile& file,
                                              const std::string& address) const {
  std::vector<std::string> options = arguments_.compile_options;
  // Frigate has put the colours in the model's order already, so no trial may swap them.
  const auto states_color = [](const std::string& word) { return word.starts_with("--color"); };
  if (file.is_onnx() && std::ranges::none_of(options, states_color))
    options.emplace_back("--color=rgb");
  Served served{address,
                file.name.filename().string(),
                {file, options, arguments_.engine, ModelSource::Streams::kShared}};
  const Model& model = served.source.model();
  if (served.source.stage() != Stage::kSearching &&
      !(model.preprocessing && model.gives_detections())) {
    throw Error(fmt::format("the model \"{}\" finds no objects in pictures", file.name.string()),
                "Give a detector. `npu inspect` shows what a model takes and gives.");
  }
  return served;
}

FrigateDetector::Served* FrigateDetector::find_sent(const std::string& address,
                                                    const std::optional<std::string>& name) {
  const auto found = std::ranges::find_if(sent_, [&](const Served& each) {
    return each.address == address && each.name == name.value_or(each.name);
  });
  if (found == sent_.end()) return nullptr;
  sent_.splice(sent_.begin(), sent_, found);
  return &*found;
}

/// A name does not tell whether the client's file has changed, so each connection sends its own.
Json FrigateDetector::check_model(const Client& client, const std::string& name) {
  Connection& connection = connections_[client.connection];
  const bool has_sent = connection.has_sent && connection.name == name;
  const bool is_own =
      !has_sent && !own_.empty() && std::filesystem::path(name).stem() == arguments_.binary.stem();
  connection = {name, has_sent, is_own};
  if (is_own) {
    own_.push_back(open(ModelFile::read(arguments_.binary), ""));
    own_.back().stage = own_.front().stage;
    own_.pop_front();
  }
  const bool is_there = is_own || (has_sent && find_sent(client.address, name) != nullptr);
  return {{"model_available", is_there}, {"model_loaded", is_there}, {"model_name", name}};
}

Json FrigateDetector::take_model(const Client& client, const std::string& name,
                                 std::string_view bytes) {
  // Should the new one be refused, this connection must not get the old one's answers.
  connections_[client.connection] = {name};
  if (bytes.size() > kLargestServedModel) {
    throw Error(fmt::format("the model is larger than {} MiB", kLargestServedModel >> 20U),
                "That is the limit. Give its file to `npu serve` instead.");
  }
  Served served = open(ModelFile::in_memory("that was sent", std::string(bytes)), client.address);
  served.name = name;
  if (const Served* earlier = find_sent(client.address, name)) {
    if (earlier->source.pool() == served.source.pool()) served.stage = earlier->stage;
    sent_.pop_front();
  }
  report(sent_.emplace_front(std::move(served)));
  if (sent_.size() > kMostSentModels) sent_.pop_back();
  connections_[client.connection].has_sent = true;
  return {{"model_saved", true}, {"model_loaded", true}, {"model_name", name}};
}

FrigateDetector::Served& FrigateDetector::choose_model(const Client& client) {
  const Connection& connection = connections_[client.connection];
  Served* served = nullptr;
  if (connection.uses_own_model || (!connection.name && !own_.empty())) {
    served = &own_.front();
  } else if (connection.has_sent || !connection.name) {
    served = find_sent(client.address, connection.name);
  }
  if (served != nullptr) return *served;
  // Frigate sends its model again only after a request has timed out, as when this server is new.
  if (steady_clock::now() > last_stall_ + seconds(5)) {
    std::this_thread::sleep_for(seconds(1));
    last_stall_ = steady_clock::now();
  }
  throw Error("this client has no model", "Send one with model_data, or give one to `npu serve`.");
}

std::string FrigateDetector::detect(Served& served, const Json& header, std::string_view bytes) {
  ModelSource& source = served.source;
  const Preprocessing steps =
      source.model().preprocessing.value_or(Preprocessing{.deviation = {255}});
  const Image image = read_frigate_tensor(header, bytes, steps.deviation[0] < 10);
  const Frame frame =
      Frame::packed(image.pixels.data(), image.width, image.height, std::ptrdiff_t{3} * image.width,
                    steps.color == ColorOrder::kBgr);
  source.observe(frame);
  report(served);
  source.require_ready(true);

  const std::shared_ptr<const Model>& model = source.pool()->engine().model;
  if (!served.detector || served.detector->model() != model) served.detector.emplace(model);
  Thresholds thresholds = arguments_.thresholds(model->thresholds);
  thresholds.max_detections = std::min(thresholds.max_detections, kAnswerRows);
  source.pool()->take_turn({}, [&](Stream& stream) {
    stream.skip_boxes_up_to(thresholds.score);
    stream.run(frame, results_);
  });
  Answer rows{};
  auto* row = rows.begin();
  const Mapping to_fractions{1.0 / image.width, 1.0 / image.height};
  for (const Detection& each : served.detector->detect(results_, thresholds)) {
    const Box box = to_fractions(each.box);
    *row++ = {
        static_cast<float>(each.class_id), each.score, box.top, box.left, box.bottom, box.right};
  }
  return {reinterpret_cast<const char*>(rows.data()), sizeof rows};
}

void FrigateDetector::report(Served& served) {
  for (const std::string& warning : served.source.take_warnings())
    console_.warn(fmt::format("{}: {}", to_text(served.name), warning));
  if (std::exchange(served.stage, served.source.stage()) != served.source.stage())
    console_.inform(fmt::format("{}: {}", to_text(served.name), describe_stage(*served.stage)));
}

/// A client that is wrong many times a second must not fill the log.
void FrigateDetector::complain(const Error& error) {
  ++unlogged_;
  if (steady_clock::now() < quiet_until_) return;
  quiet_until_ = steady_clock::now() + seconds(5);
  const std::int64_t others = std::exchange(unlogged_, 0) - 1;
  console_.warn(fmt::format("a request was refused{}: {}. {}",
                            others > 0 ? fmt::format(", after {} others", others) : "",
                            error.what(), error.advice()));
}

std::string FrigateDetector::answer(const Client& client, std::span<const std::string_view> parts) {
  Json refusal = Json::object();
  try {
    const Json header = read_request_header(parts);
    const std::string_view bytes = parts.size() == 2 ? parts[1] : "";
    if (header.contains("model_request")) {
      refusal = {{"model_available", false}, {"model_loaded", false}};
      return to_text(check_model(client, read_model_name(header)));
    }
    if (header.contains("model_data")) {
      refusal = {{"model_saved", false}, {"model_loaded", false}};
      return to_text(take_model(client, read_model_name(header), bytes));
    }
    if (!header.contains("shape")) {
      throw Error("the header has none of model_request, model_data and shape",
                  "See docs/frigate.md for the messages.");
    }
    return detect(choose_model(client), header, bytes);
  } catch (const std::exception&) {
    const Error error = current_error();
    complain(error);
    refusal["error"] = fmt::format("{}. {}", error.what(), error.advice());
  }
  // Frigate takes any answer of this size for boxes.
  const std::string text = to_text(refusal);
  return text.size() == sizeof(Answer) ? text + " " : text;
}

}  // namespace npu::cli
