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
  ],
)

cpp = meson.get_compiler('cpp')
root = include_directories('.')
# Most of a file's build time would be the standard library's headers over again.
precompiled = meson.current_source_dir() / 'runtime/pch/standard.h'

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

command_option = get_option('command').disable_auto_if(meson.is_subproject())
needs_command = compiler_option.allowed() ? true : command_option
cli11 = dependency('CLI11', required: needs_command)
spdlog = dependency('spdlog', required: needs_command)
has_command = cli11.found() and spdlog.found()
# Code that spends no time in loops of its own builds much faster when less is optimised.
light_library = {
  'override_options': get_option('optimization') in ['2', '3'] ? ['optimization=1'] : [],
  'gnu_symbol_visibility': 'hidden',
}

plugin_folder = get_option('libdir') / 'gstreamer-1.0'
program_folder = get_option('bindir')
library_folder = get_option('libdir')
private_folder = get_option('libdir') / 'gst-npu'
subdir('python')

subdir('runtime')
subdir('runtime/drawing')
if has_command
  subdir('media')
  subdir('inspect')
  if compiler_option.allowed()
    subdir('compiler')
  endif
  subdir('cli')
endif
if get_option('plugin').allowed()
  subdir('gst')
endif
subdir('tests')

meson.add_devenv(devenv)
