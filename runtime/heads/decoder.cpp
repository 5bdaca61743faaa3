#include "runtime/heads/decoder.h"

#include "runtime/heads/box_list_decoder.h"
#include "runtime/heads/classifier_decoder.h"
#include "runtime/heads/grid_decoder.h"

namespace npu {

std::unique_ptr<HeadDecoder> make_decoder(const Model& model, const Head& head) {
  if (const auto* grid = std::get_if<GridHead>(&head)) {
    return std::make_unique<GridDecoder>(model, *grid);
  }
  if (const auto* list = std::get_if<BoxList>(&head))
    return std::make_unique<BoxListDecoder>(*list);
  return std::make_unique<ClassifierDecoder>(std::get<Classifier>(head));
}

}  // namespace npu
