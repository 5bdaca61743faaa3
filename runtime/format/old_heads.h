// Format 1 has three fixed kinds of head, where later formats have recipes.
#pragma once

#include "runtime/format/model.pb.h"

namespace npu {

/// Replaces a head of format 1 by the recipe that it stands for. Throws InvalidModel.
void upgrade_head(proto::Model& model);

/// Replaces the recipe by a head of format 1, if one decodes alike, so that old runtimes read it.
void downgrade_head(proto::Model& model);

}  // namespace npu
