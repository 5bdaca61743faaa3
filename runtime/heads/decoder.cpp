#include "runtime/heads/decoder.h"

#include "runtime/heads/cell_decoder.h"

namespace npu {

std::unique_ptr<HeadDecoder> make_decoder(const Model& model) {
  const Head& head = model.head.value();
  if (head.cells() != nullptr) return std::make_unique<CellDecoder>(model, *head.cells());
  if (head.rows() != nullptr) return make_row_decoder(model, *head.rows());
  if (head.gives_masks()) return make_class_map_decoder(model, *head.task());
  if (head.gives_polygons()) return make_text_region_decoder(model, *head.task());
  return make_whole_picture_decoder(model, *head.task());
}

}  // namespace npu
