gstreamer = []
foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gstreamer += dependency(name, version: '>=1.22', include_type: 'system')
endforeach

plugin_sources = files(
  'analytics.cpp',
  'background.cpp',
  'blender.cpp',
  'decoding.cpp',
  'export.cpp',
  'filter.cpp',
  'framing.cpp',
  'infer.cpp',
  'line_queue.cpp',
  'location.cpp',
  'log_file.cpp',
  'model_query.cpp',
  'model_runner.cpp',
  'nms.cpp',
  'outlet.cpp',
  'overlay.cpp',
  'picture_output.cpp',
  'plugin.cpp',
  'properties.cpp',
  'qos_shield.cpp',
  'scaling.cpp',
  'scene.cpp',
  'score_query.cpp',
  'shared_meta.cpp',
  'statistics.cpp',
  'track.cpp',
  'upstream.cpp',
  'video_frame.cpp',
)
plugin_arguments = ['-DNPU_VERSION="@0@"'.format(meson.project_version())]

analytics = dependency('gstreamer-analytics-1.0', include_type: 'system', required: get_option('analytics'))
if analytics.found()
  plugin_arguments += '-DNPU_HAS_ANALYTICS'
endif

mosquitto = dependency('libmosquitto', include_type: 'system', required: get_option('mqtt'))
if mosquitto.found()
  plugin_sources += files('mqtt_publisher.cpp')
  plugin_arguments += '-DNPU_HAS_MQTT'
endif

plugin = shared_module(
  'gstnpu',
  plugin_sources,
  cpp_args: plugin_arguments,
  dependencies: [runtime, drawing, gstreamer, analytics, mosquitto],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_folder,
  kwargs: finds_private['plugin'],
)
devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
