cli_sources = files(
  'bench_command.cpp',
  'check_outputs.cpp',
  'command_line.cpp',
  'compare_command.cpp',
  'compile_command.cpp',
  'console.cpp',
  'doctor_command.cpp',
  'draw.cpp',
  'eval_command.cpp',
  'inspect_command.cpp',
  'layer_times.cpp',
  'options.cpp',
  'output_folder.cpp',
  'profile_command.cpp',
  'run_command.cpp',
  'summary.cpp',
  'workload.cpp',
)

cli = declare_dependency(
  dependencies: compiler,
  link_with: static_library(
    'npu-cli',
    cli_sources,
    cpp_args: '-DNPU_PLUGIN_FOLDER="@0@"'.format(get_option('prefix') / plugin_folder),
    dependencies: [compiler, drawing, dependency('CLI11')],
    override_options: light_optimization,
    gnu_symbol_visibility: 'hidden',
  ),
)

npu = executable(
  'npu',
  'main.cpp',
  dependencies: cli,
  override_options: light_optimization,
  install: true,
  install_dir: program_folder,
  kwargs: finds_private['program'],
)
devenv.prepend('PATH', meson.current_build_dir())

if meson.can_run_host_binaries() and not is_wheel
  subdir('manuals')
endif
