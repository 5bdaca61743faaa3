#include "compiler/calibrate/float_model.h"

#include <algorithm>

#include "compiler/graph/export.h"
#include "runtime/host/onnx_session.h"
#include "runtime/support/error.h"

namespace npu {

void run_float_model(const Graph& graph, const std::vector<std::string>& names,
                     const std::vector<Sample>& samples, std::string_view stage,
                     const Workers& workers,
                     const std::function<void(int sample, NamedArrays& values)>& use,
                     const InspectValue& inspect) {
  if (names.empty()) return;
  double elements = 0;
  for (const std::string& name : names) {
    if (const Shape* shape = graph.shape(name))
      elements += static_cast<double>(count_elements(*shape));
  }
  // Each run has one thread, so that its sums do not depend on the number of jobs.
  const OnnxSession session(extract_onnx(graph, names), 1, true);
  // ONNX Runtime holds all values and its own scratch. Few of those that are inspected are copied.
  const double copies = inspect ? 1.5 : 2.5;
  workers.limited_by_memory(copies * sizeof(float) * elements)
      .for_each(stage, static_cast<int>(samples.size()), [&](int i, int /*worker*/) {
        NamedArrays values;
        try {
          values = session.run(samples[i].load(), workers.reporter.cancellation.get_token(),
                               [&](const std::string& name, const ArrayView& value) {
                                 return !inspect || inspect(i, name, value);
                               });
        } catch (const OnnxRuntimeError& error) {
          throw Error(fmt::format("the float model fails on {}: {}", samples[i].name, error.what()),
                      "Give --calib with inputs that the ONNX model runs on.");
        }
        use(i, values);
      });
}

}  // namespace npu
