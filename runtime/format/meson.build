format_sources = files(
  'array.cpp',
  'binary.cpp',
  'check_layer.cpp',
  'checker.cpp',
  'head.cpp',
  'layer.cpp',
  'model.cpp',
  'onnx_survey.cpp',
  'read_description.cpp',
  'shape.cpp',
  'tensor.cpp',
  'validate.cpp',
  'wire.cpp',
  'write_description.cpp',
)

format_sources += custom_target(
  input: 'model.proto',
  output: ['model.pb.cc', 'model.pb.h'],
  command: protoc,
)
