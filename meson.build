project(
  'gst-npu',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: [
    'buildtype=release',
    'cpp_std=c++20',
    'warning_level=2',
    # Most of a file's build time is the same headers over again.
    'unity=on',
    'unity_size=12',
  ],
)

cpp = meson.get_compiler('cpp')
root = include_directories('.')

add_project_arguments(
  # A fused multiply-add rounds differently, and every machine must give the same bytes.
  '-ffp-contract=off',
  # Trailing members of an aggregate are left at their defaults on purpose.
  '-Wno-missing-field-initializers',
  language: 'cpp',
)

if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  # It sees an overlap in every "text" + std::string, and an overflow inside {fmt}.
  add_project_arguments('-Wno-restrict', '-Wno-stringop-overflow', language: 'cpp')
endif

devenv = environment()
compiler_option = get_option('compiler')
is_wheel = get_option('wheel')

plugin_folder = get_option('libdir') / 'gstreamer-1.0'
program_folder = get_option('bindir')
library_folder = get_option('libdir')
private_folder = get_option('libdir') / 'gst-npu'
subdir('python')

subdir('runtime')
if get_option('plugin').allowed() or compiler_option.allowed()
  subdir('runtime/drawing')
endif
if compiler_option.allowed()
  subdir('compiler')
endif
if get_option('plugin').allowed()
  subdir('gst')
endif
subdir('tests')

meson.add_devenv(devenv)
