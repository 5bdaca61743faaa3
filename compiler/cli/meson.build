cli_sources = files(
  'bench_command.cpp',
  'compare_command.cpp',
  'compile_command.cpp',
  'console.cpp',
  'doctor_command.cpp',
  'draw.cpp',
  'eval_command.cpp',
  'inspect_command.cpp',
  'layer_times.cpp',
  'main.cpp',
  'options.cpp',
  'output_folder.cpp',
  'profile_command.cpp',
  'run_command.cpp',
  'summary.cpp',
)

npu = executable(
  'npu',
  cli_sources,
  cpp_args: '-DNPU_PLUGIN_FOLDER="@0@"'.format(get_option('prefix') / plugin_folder),
  dependencies: [compiler, drawing, dependency('CLI11')],
  override_options: light_optimization,
  install: true,
)
devenv.prepend('PATH', meson.current_build_dir())
