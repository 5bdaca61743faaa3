# What the runtime's library and the compiler's have in common.
api_headers = include_directories('../../include')
api_base = declare_dependency(
  dependencies: runtime,
  link_with: static_library('npu-arguments', 'arguments.cpp', dependencies: runtime, override_options: runtime_options),
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exported.map',
)
# The 1 never changes, since no release breaks a program. A wheel cannot hold links.
public_library = finds_private['library'] + (is_wheel ? {'name_suffix': 'so.1'} : {'version': '1.0.0'})
public_library += {'include_directories': api_headers, 'link_depends': files('exported.map')}
public_library += {'install': true, 'install_dir': library_folder}

api = shared_library(
  'gst-npu',
  ['functions.cpp', 'open_model.cpp'],
  dependencies: [api_base, dependency('dl')],
  override_options: runtime_options,
  kwargs: public_library,
)

gst_npu_dep = declare_dependency(link_with: api, include_directories: api_headers)
meson.override_dependency('gst-npu', gst_npu_dep)

if not is_wheel
  install_headers('../../include/gst-npu.h')
  import('pkgconfig').generate(api, description: 'Runs the .npu binaries of gst-npu')
endif
