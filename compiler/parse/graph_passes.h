// The passes over an imported graph. proto_passes.h has those that come before the import.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/graph/graph.h"
#include "compiler/parse/import.h"
#include "compiler/parse/parse.h"
#include "runtime/support/reporter.h"

namespace npu {

/// Makes the named tensors, and the named nodes' outputs, the graph's outputs.
void cut_at_ends(Graph& graph, const std::vector<std::string>& names);

/// Makes the named tensors, and what the named nodes read, the graph's inputs. The input shapes
/// that this uses up are removed from `options`.
void cut_at_starts(ImportedModel& model, ParseOptions& options, const Workers& workers);

/// Whether one of the `shapes`, each as "[NAME=]1,3,480,640", is for this name.
bool names_input(const std::vector<std::string>& shapes, const std::string& name);

/// Gives every input a fixed shape: the one in `shapes`, else a batch of 1 and the metadata's size.
void fix_input_shapes(ImportedModel& model, const std::vector<std::string>& shapes,
                      Reporter& reporter);

/// ONNX Runtime 1.20 has little arithmetic on integers of 8 and 16 bits, where later versions do.
/// This computes it in 32 bits, wherever an input, a constant or a Cast shows the type.
void widen_small_integers(Graph& graph);

struct Dependence {
  std::set<std::string> constant;
  std::set<std::string> dynamic;  ///< Values whose shapes depend on the data.
};

/// `inferred` is what infer_types() gave. Whatever comes from `untried` counts as dynamic.
Dependence trace_dependence(const Graph& graph, const std::map<std::string, Port>& inferred,
                            const std::set<std::string>& untried);

inline constexpr const char* kInputShapeAdvice =
    "If you gave --input-shape, try sizes that the network divides evenly, such as "
    "multiples of 32. Otherwise export the model again.";

/// Constant folding. Gives every value its type and, where the data cannot change it, its shape. An
/// If whose condition is constant is replaced by its branch.
void fold(Graph& graph, const Blockers& blockers, const Workers& workers);

/// Has ONNX Runtime check the graph and infer, without a run, each array's type and its sizes (−1
/// where unknown). Throws one error that lists all that cannot be compiled.
std::map<std::string, Port> infer_types(const Graph& graph, const Blockers& known);

/// Drops the nodes that pass their input on unchanged.
void remove_needless_nodes(Graph& graph);

/// Refuses weights that are not finite or absurdly large, as those of a damaged file are.
void check_weights(const Graph& graph);

/// Fills Graph::weight_steps in, before folding turns the weights into floats.
void note_stated_weights(Graph& graph);

/// Gives the products of a dynamically quantized model their float weights and inputs back.
void undo_dynamic_quantization(Graph& graph);

/// Takes each pair of QuantizeLinear and DequantizeLinear on an activation out of the graph, and
/// notes its scale in Graph::quantized.
void absorb_quantization(Graph& graph);

}  // namespace npu
