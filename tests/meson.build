# A sanitizer calls dlopen in our place, and then only this older kind of run path counts.
test_linking = {
  'build_rpath': finds_private['program'].get('build_rpath', ''),
  'link_args': '-Wl,--disable-new-dtags',
}
gtest = dependency('gtest', main: true, required: get_option('tests'))
gmock = dependency('gmock', required: get_option('tests'))
if not gtest.found() or not gmock.found()
  subdir_done()
endif

test_options = ['optimization=0']
test_models = declare_dependency(
  dependencies: runtime,
  link_with: static_library(
    'test-models',
    'support/models.cpp',
    'support/random_model.cpp',
    dependencies: [runtime, dependency('zlib')],
    override_options: test_options,
  ),
)
if compiler_option.allowed()
  subdir('fuzz')
endif

suites = {
  'runtime': {
    'sources': files(
      'runtime/allocation_test.cpp',
      'runtime/api_test.cpp',
      'runtime/arithmetic_test.cpp',
      'runtime/detections_test.cpp',
      'runtime/engine_test.cpp',
      'runtime/events_test.cpp',
      'runtime/format_test.cpp',
      'runtime/limits_test.cpp',
      'runtime/machine_test.cpp',
      'runtime/paths_test.cpp',
      'runtime/preprocess_test.cpp',
      'runtime/reuse_test.cpp',
      'runtime/support_test.cpp',
      'runtime/tracking_test.cpp',
    ),
    'dependencies': [gst_npu_dep],
  },
}
if compiler_option.allowed()
  suites += {
    'compiler': {
      'sources': files(
        'compiler/api_test.cpp',
        'compiler/background_test.cpp',
        'compiler/data_test.cpp',
        'compiler/lower_test.cpp',
        'compiler/operators_page_test.cpp',
        'compiler/quantize_test.cpp',
        'compiler/schedule_test.cpp',
        'compiler/views_test.cpp',
      ),
      'dependencies': [compiler, gst_npu_compiler_dep, onnx, opencv_libraries, ffmpeg],
    },
  }
endif
programs = []
definitions = ['-DNPU_SOURCE_FOLDER="@0@"'.format(meson.project_source_root())]
if get_option('plugin').allowed()
  programs += plugin
  definitions += '-DNPU_PLUGIN="@0@"'.format(plugin.full_path())
  suites += {
    'gst': {
      'sources': files(
        'gst/display_test.cpp',
        'gst/events_test.cpp',
        'gst/export_test.cpp',
        'gst/regions_test.cpp',
        'gst/glib_locks.cpp',
        'gst/hide_test.cpp',
        'gst/infer_test.cpp',
        'gst/live_test.cpp',
        'gst/nms_test.cpp',
        'gst/overlay_test.cpp',
        'gst/rig.cpp',
      ),
      'dependencies': [gstreamer, dependency('gstreamer-check-1.0', include_type: 'system')],
    },
    'soak': {'sources': files('gst/glib_locks.cpp', 'gst/soak_test.cpp'), 'dependencies': [gstreamer]},
  }
endif
if has_cuda
  subdir('cuda')
endif

foreach name, suite : suites
  program = executable(
    name + '-tests',
    suite['sources'],
    cpp_args: definitions,
    cpp_pch: 'pch/tests.h',
    dependencies: [test_models, gtest, gmock] + suite['dependencies'],
    override_options: test_options,
    kwargs: test_linking,
  )
  programs += program
  test(name, program, depends: programs, protocol: 'gtest', timeout: 600)
endforeach
executable('frame-cost', 'bench/frame_cost.cpp', dependencies: runtime, override_options: test_options)
alias_target('unit-tests', programs)
