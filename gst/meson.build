gstreamer = []
foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gstreamer += dependency(name, version: '>=1.22', include_type: 'system')
endforeach

plugin_sources = files(
  'base/filter.cpp',
  'base/frame_time.cpp',
  'base/properties.cpp',
  'base/queries.cpp',
  'base/upstream.cpp',
  'base/video_frame.cpp',
  'camera/camera.cpp',
  'camera/connection.cpp',
  'elements/npucamera.cpp',
  'elements/npuevents.cpp',
  'elements/npuexport.cpp',
  'elements/npuinfer.cpp',
  'elements/npunms.cpp',
  'elements/npuoverlay.cpp',
  'elements/nputrack.cpp',
  'export/home_assistant.cpp',
  'export/line_queue.cpp',
  'export/line_sink.cpp',
  'export/location.cpp',
  'export/log_file.cpp',
  'export/metrics_file.cpp',
  'export/mqtt_settings.cpp',
  'export/qos_blocker.cpp',
  'export/snapshot_folder.cpp',
  'export/snapshots.cpp',
  'infer/async_runner.cpp',
  'infer/model_runner.cpp',
  'infer/picture_output.cpp',
  'infer/region_selector.cpp',
  'infer/statistics.cpp',
  'infer/straighten.cpp',
  'meta/analytics.cpp',
  'meta/buffer_reader.cpp',
  'meta/event_message.cpp',
  'meta/frame_detections.cpp',
  'meta/scaling.cpp',
  'meta/shared_meta.cpp',
  'nms/decoding.cpp',
  'overlay/blender.cpp',
  'overlay/hider.cpp',
  'plugin.cpp',
  'track/frame_colors.cpp',
)
plugin_arguments = [
  '-DNPU_VERSION="@0@"'.format(meson.project_version()),
  '-DNPU_ORIGIN="@0@"'.format(get_option('package_origin')),
]

analytics = dependency('gstreamer-analytics-1.0', include_type: 'system', required: get_option('analytics'))
if analytics.found()
  plugin_arguments += '-DNPU_HAS_ANALYTICS'
endif

mosquitto = dependency('libmosquitto', include_type: 'system', required: get_option('mqtt'))
if mosquitto.found()
  plugin_sources += files('export/mqtt_publisher.cpp')
  plugin_arguments += '-DNPU_HAS_MQTT'
endif

plugin = shared_module(
  'gstnpu',
  plugin_sources,
  cpp_args: plugin_arguments,
  dependencies: [runtime, drawing, gstreamer, analytics, mosquitto],
  # The C library finds the loaded plugin by this name.
  link_args: '-Wl,-soname,libgstnpu.so',
  cpp_pch: precompiled,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_folder,
  kwargs: finds_private['plugin'],
)
devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
