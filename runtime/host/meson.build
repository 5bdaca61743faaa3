# ONNX Runtime is the system's, or else a private copy. Only its header is built against: the library
# is opened at run time, and only for a binary that needs it.
needs_onnxruntime = compiler_option.allowed() or get_option('onnxruntime').enabled()
onnxruntime = dependency(
  'libonnxruntime',
  version: '>=1.20',
  method: 'pkg-config',
  include_type: 'system',
  required: needs_onnxruntime ? false : get_option('onnxruntime'),
)

onnxruntime_names = ['libonnxruntime.so.1', 'libonnxruntime.so']

if onnxruntime.found()
  private_dependencies += onnxruntime.partial_dependency(compile_args: true, includes: true)
  # Debian's is named after its minor version.
  onnxruntime_names += 'libonnxruntime.so.1.' + onnxruntime.version().split('.')[1]
  onnxruntime_names = [onnxruntime.get_variable('libdir') / 'libonnxruntime.so'] + onnxruntime_names
elif needs_onnxruntime
  release = meson.project_build_root() / 'deps/onnxruntime'
  may_fetch = not meson.is_cross_build() and get_option('wrap_mode') != 'nodownload'
  if not may_fetch or run_command('fetch-onnxruntime', release, check: false).returncode() != 0
    release = subproject('onnxruntime-' + host_machine.cpu_family()).get_variable('release')
  endif
  runtime_arguments += '-isystem' + release / 'include'
  foreach output, source : {
    'libonnxruntime.so.1': 'lib/libonnxruntime.so.1',
    'onnxruntime-LICENSE': 'LICENSE',
    'onnxruntime-ThirdPartyNotices.txt': 'ThirdPartyNotices.txt',
  }
    # Writing over the library would kill the programs that have it open.
    copy = ['cp', '-L', '--remove-destination', release / source, '@OUTPUT@']
    configure_file(output: output, command: copy, install_dir: private_folder)
  endforeach
  private_build_folders += meson.current_build_dir()
endif

if onnxruntime.found() or needs_onnxruntime
  runtime_sources += files('library.cpp', 'onnx_session.cpp')
  runtime_arguments += '-DNPU_ONNXRUNTIME_NAMES="@0@"'.format(':'.join(onnxruntime_names))
else
  runtime_sources += files('no_onnx_runtime.cpp')
endif
