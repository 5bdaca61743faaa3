protoc = {
  'command': [find_program('protoc'), '-I@CURRENT_SOURCE_DIR@', '--cpp_out=@OUTDIR@', '@INPUT@'],
  'output': ['@BASENAME@.pb.cc', '@BASENAME@.pb.h'],
}
subdir('format')
subdir('accelerator')

runtime_sources = files(
  'api/answers.cpp',
  'arithmetic/transfer.cpp',
  'detections/annotation.cpp',
  'detections/box_index.cpp',
  'detections/json_line.cpp',
  'detections/label_file.cpp',
  'detections/labels.cpp',
  'detections/polygon.cpp',
  'detections/suppression.cpp',
  'detections/tiles.cpp',
  'devices/cpu/blocks.cpp',
  'devices/cpu/chunks.cpp',
  'devices/cpu/copy_job.cpp',
  'devices/cpu/cpu_device.cpp',
  'devices/cpu/element_job.cpp',
  'devices/cpu/filter_job.cpp',
  'devices/cpu/held_tensors.cpp',
  'devices/cpu/instruction_set.cpp',
  'devices/cpu/lazy_layers.cpp',
  'devices/cpu/packed_weights.cpp',
  'devices/cpu/reach.cpp',
  'devices/cpu/row_job.cpp',
  'devices/cpu/steps.cpp',
  'devices/cpu/tile_addresses.cpp',
  'devices/cpu/tiled_convolution.cpp',
  'devices/cpu/wide_convolution.cpp',
  'devices/cpu/winograd.cpp',
  'devices/cuda/loader.cpp',
  'devices/device.cpp',
  'devices/fallback.cpp',
  'devices/placement.cpp',
  'devices/sim/datapath.cpp',
  'devices/sim/sim_device.cpp',
  'devices/sim/tile_layer.cpp',
  'engine/history.cpp',
  'engine/model_source.cpp',
  'engine/picture_input.cpp',
  'engine/preprocessor.cpp',
  'engine/stream.cpp',
  'engine/stream_pool.cpp',
  'events/boundaries.cpp',
  'events/event_detector.cpp',
  'heads/cell_decoder.cpp',
  'heads/cell_extras.cpp',
  'heads/class_map_decoder.cpp',
  'heads/decoder.cpp',
  'heads/detector.cpp',
  'heads/output_map.cpp',
  'heads/outputs.cpp',
  'heads/results.cpp',
  'heads/row_decoder.cpp',
  'heads/text_region_decoder.cpp',
  'heads/whole_picture_decoder.cpp',
  'preprocess/fit.cpp',
  'preprocess/orientation.cpp',
  'preprocess/resize.cpp',
  'support/aligned_bytes.cpp',
  'support/files.cpp',
  'support/processors.cpp',
  'support/text.cpp',
  'support/thread_team.cpp',
  'tracking/appearance.cpp',
  'tracking/assignment.cpp',
  'tracking/iou_tracker.cpp',
  'tracking/motion.cpp',
  'tracking/tracked_results.cpp',
  'tracking/tracker.cpp',
)
runtime_arguments = ['-DNPU_VERSION="@0@"'.format(meson.project_version())]
runtime_dependencies = [dependency('fmt'), dependency('nlohmann_json'), dependency('threads')]
cpp.has_header('utf8.h', required: true)
private_dependencies = [dependency('protobuf-lite'), dependency('zlib'), dependency('dl')]

# Where the build leaves the libraries that are opened at run time.
private_build_folders = compiler_option.allowed() ? [meson.project_build_root() / 'compiler'] : []
subdir('host')

# Another project's build type must not make the runtime slow.
runtime_options = meson.is_subproject() ? ['optimization=3'] : []

# A library of their own, for the sake of compiler options.
kernel_sources = {
  'x86_64': files('devices/cpu/kernels/avx2.cpp', 'devices/cpu/kernels/avx512_vnni.cpp'),
  'aarch64': files('devices/cpu/kernels/neon.cpp'),
}
kernels = []
if host_machine.cpu_family() in kernel_sources
  kernels = static_library(
    'npu-kernels',
    kernel_sources[host_machine.cpu_family()],
    # Without the first, GCC does not round doubles in vectors. Without the second, on ARM it loads
    # all of a step's weights at once, and then has no registers for the sums. Neither changes a value.
    cpp_args: ['-fno-trapping-math'] + (cpp.get_id() == 'gcc' ? ['-fno-schedule-insns'] : []),
    include_directories: root,
    gnu_symbol_visibility: 'hidden',
    override_options: runtime_options,
  )
endif

runtime = declare_dependency(
  include_directories: root,
  dependencies: runtime_dependencies,
  link_with: static_library(
    'npu-runtime',
    format_sources + runtime_sources + accelerator_sources,
    cpp_args: runtime_arguments,
    include_directories: root,
    dependencies: runtime_dependencies + private_dependencies,
    link_whole: kernels,
    cpp_pch: precompiled,
    gnu_symbol_visibility: 'hidden',
    override_options: runtime_options,
  ),
)

subdir('devices/cuda')

# The arguments with which each kind of target finds those. The
# paths are relative, so that an installed tree may be moved.
finds_private = {}
foreach kind, libraries : {'program': '$ORIGIN/..' / get_option('libdir'), 'library': '$ORIGIN', 'plugin': '$ORIGIN/..'}
  beside = {'link_args': '-Wl,-rpath,$ORIGIN'}
  installed = ':'.join([libraries / 'gst-npu', libraries])
  apart = {'build_rpath': ':'.join(private_build_folders), 'install_rpath': installed}
  finds_private += {kind: is_wheel ? beside : apart}
endforeach

subdir('api')
