project('onnxruntime', version: '1.20.1')

onnxruntime_dep = declare_dependency(
  include_directories: include_directories('include', is_system: true),
  variables: {'libdir': meson.current_source_dir() / 'lib'},
)
