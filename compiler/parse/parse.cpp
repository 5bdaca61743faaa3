#include "compiler/parse/parse.h"

#include "compiler/parse/graph_passes.h"
#include "compiler/parse/import.h"
#include "compiler/parse/proto_passes.h"

namespace npu {

std::vector<std::filesystem::path> list_weight_files(const std::filesystem::path& path,
                                                     const std::string* content) {
  onnx::ModelProto model = load_onnx(path, content);
  std::vector<std::filesystem::path> files;
  for_each_tensor(*model.mutable_graph(), [&](const onnx::TensorProto& tensor) {
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == "location") files.push_back(path.parent_path() / entry.value());
    }
  });
  return files;
}

Graph parse(const std::filesystem::path& path, ParseOptions options, const Workers& workers) {
  workers.reporter.progress("parse", 0, 1);
  ImportedModel model = import_onnx(path, options.content.get(), options.has_folder);
  note_stated_weights(model.graph);
  cut_at_ends(model.graph, options.end_nodes);
  cut_at_starts(model, options, workers);
  fix_input_shapes(model, options.input_shapes, workers.reporter);
  widen_small_integers(model.graph);
  fold(model.graph, model.blockers, workers);
  remove_needless_nodes(model.graph);
  check_weights(model.graph);
  workers.reporter.progress("parse", 1, 1);
  return std::move(model.graph);
}

}  // namespace npu
