gstreamer = []
foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gstreamer += dependency(name, version: '>=1.22', include_type: 'system')
endforeach

plugin = shared_module(
  'gstnpu',
  'export.cpp',
  'filter.cpp',
  'infer.cpp',
  'meta.cpp',
  'nms.cpp',
  'overlay.cpp',
  'plugin.cpp',
  'properties.cpp',
  'score_query.cpp',
  'video_frame.cpp',
  cpp_args: '-DNPU_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [runtime, drawing, gstreamer],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_folder,
)
devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
