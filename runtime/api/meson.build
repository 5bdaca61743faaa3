api_headers = include_directories('include')
api = shared_library(
  'gst-npu',
  'answers.cpp',
  'arguments.cpp',
  'functions.cpp',
  'open_model.cpp',
  include_directories: api_headers,
  dependencies: [runtime, declare_dependency(link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exported.map')],
  link_depends: 'exported.map',
  override_options: runtime_options,
  install: true,
  install_dir: library_folder,
  # The 1 never changes, since no release breaks a program. A wheel cannot hold links.
  kwargs: finds_private['library'] + (is_wheel ? {'name_suffix': 'so.1'} : {'version': '1.0.0'}),
)

gst_npu_dep = declare_dependency(link_with: api, include_directories: api_headers)
meson.override_dependency('gst-npu', gst_npu_dep)

if not is_wheel
  install_headers('include/gst-npu.h')
  import('pkgconfig').generate(api, description: 'Runs the .npu binaries of gst-npu')
endif
