cli_sources = files(
  'bench_command.cpp',
  'command_line.cpp',
  'console.cpp',
  'doctor_command.cpp',
  'inspect_command.cpp',
  'layer_times.cpp',
  'profile_command.cpp',
  'run_command.cpp',
  'workload.cpp',
)
zmq = dependency('libzmq', include_type: 'system', required: compiler_option.allowed())
if zmq.found() and cpp.has_header('zmq.hpp', dependencies: zmq, required: compiler_option.allowed())
  server = static_library(
    'npu-server',
    ['serve/frigate_detector.cpp', 'serve/frigate_tensor.cpp', 'serve/serve_command.cpp'],
    dependencies: [runtime, zmq, spdlog],
    kwargs: light_library,
  )
  formats += {'SERVER': declare_dependency(link_with: server)}
endif
cli = declare_dependency(
  dependencies: [media, inspect, cli11],
  link_with: static_library(
    'npu-cli',
    cli_sources,
    cpp_args: '-DNPU_PLUGIN_FOLDER="@0@"'.format(get_option('prefix') / plugin_folder),
    dependencies: [runtime, cli11, spdlog],
    cpp_pch: precompiled,
    kwargs: light_library,
  ),
)
main = static_library('npu-main', 'main.cpp', dependencies: [runtime, cli11], kwargs: light_library)
program = light_library + finds_private['program'] + {'install_dir': program_folder, 'link_whole': main}

if compiler_option.allowed()
  whole_cli = declare_dependency(
    dependencies: [cli, compiler, formats['DRAWING'], formats['SERVER']],
    link_with: static_library(
      'npu-compiler-cli',
      ['compare_command.cpp', 'compile_command.cpp', 'compiler_commands.cpp', 'eval_command.cpp'],
      dependencies: compiler,
      kwargs: light_library,
    ),
  )
  executable('npu', dependencies: whole_cli, install: true, kwargs: program)
  if meson.can_run_host_binaries() and not is_wheel
    subdir('manuals')
  endif
endif

# Beside the whole npu, the camera's is for a package that is to need no OpenCV.
camera_parts = [cli]
foreach name : ['PICTURES', 'VIDEO', 'ARCHIVES', 'DRAWING', 'SERVER']
  is_included = name in formats and not (name == 'PICTURES' and compiler_option.allowed())
  camera_parts += is_included ? formats[name] : declare_dependency(compile_args: '-DNPU_LACKS_' + name)
endforeach
executable(
  compiler_option.allowed() ? 'npu-camera' : 'npu',
  'missing.cpp',
  dependencies: camera_parts,
  install: get_option('camera_command') or not compiler_option.allowed(),
  kwargs: program,
)
devenv.prepend('PATH', meson.current_build_dir())
