// Takes the place of the other files here in a build that did not find ONNX Runtime's header.
#include "runtime/host/onnx_session.h"
#include "runtime/support/error.h"

namespace npu {
namespace {

[[noreturn]] void refuse() {
  throw Error("this build of gst-npu has no ONNX Runtime, which a binary with host nodes needs",
              "Install ONNX Runtime with its headers, and build with -Donnxruntime=enabled.",
              Error::Kind::kLibrary);
}

}  // namespace

struct OnnxSession::Handle {};

std::string onnx_runtime_version() {
  refuse();
}

OnnxSession::OnnxSession(std::string_view /*onnx*/, int /*threads*/, bool /*optimize*/) {
  refuse();
}

OnnxSession::~OnnxSession() = default;

// NOLINTBEGIN(*-convert-member-functions-to-static)
std::optional<Port> OnnxSession::describe_output(std::size_t /*index*/) const {
  refuse();
}

NamedArrays OnnxSession::run(const NamedArrays& /*values*/, const std::stop_token& /*stop*/,
                             const Inspector& /*inspect*/) const {
  refuse();
}
// NOLINTEND(*-convert-member-functions-to-static)

}  // namespace npu
