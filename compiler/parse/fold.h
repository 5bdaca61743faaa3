#pragma once

#include "compiler/parse/import.h"

namespace npu {

/// Gives every value its type and, where the data cannot change it, its shape. Replaces what needs
/// no data by constants, and an If whose condition needs none by its branch.
void fold(Graph& graph, const Blockers& blockers, int threads);

}  // namespace npu
