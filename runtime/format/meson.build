format_sources = files(
  'array.cpp',
  'binary.cpp',
  'check_head.cpp',
  'check_layer.cpp',
  'checker.cpp',
  'description.cpp',
  'head.cpp',
  'layer.cpp',
  'model.cpp',
  'old_heads.cpp',
  'onnx_survey.cpp',
  'shape.cpp',
  'tensor.cpp',
  'validate.cpp',
  'wire.cpp',
)
format_sources += custom_target(input: 'model.proto', kwargs: protoc)
