has_cuda = false
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', native: true, required: get_option('cuda'))
if not nvcc.found()
  subdir_done()
endif

compile_kernels = [
  nvcc,
  '-std=c++20',
  '-O2',
  '-I' + meson.project_source_root(),
  # The kernels call the host's constexpr arithmetic, and must round as it does.
  '--expt-relaxed-constexpr',
  '-fmad=false',
  # An A100, a Jetson Orin, an H100, and PTX for the driver to compile for later chips.
  '-gencode=arch=compute_80,code=[sm_80,sm_87,sm_90,compute_80]',
]

# An nvcc that is too old, or that refuses the system's compiler, must not stop the rest of a build.
probe = run_command(compile_kernels, '-M', '-include', 'cuda.h', 'kernels/kernels.cu', check: false)
has_cuda = get_option('cuda').require(
  probe.returncode() == 0,
  error_message: 'it needs nvcc 12 or later, and this one says: ' + probe.stderr(),
).allowed()
if not has_cuda
  warning('There will be no cuda device, since nvcc says: ' + probe.stderr())
  subdir_done()
endif

# Only the driver's header is built against. The driver itself is opened at run time.
foreach path : probe.stdout().split('\n')
  if path.strip(' \\').endswith('/cuda.h')
    cuda_header = declare_dependency(compile_args: '-idirafter' + import('fs').parent(path.strip(' \\')))
  endif
endforeach

fatbin = custom_target(
  input: 'kernels/kernels.cu',
  output: 'kernels.fatbin',
  depfile: 'kernels.d',
  command: [
    compile_kernels,
    get_option('werror') ? ['-Werror', 'all-warnings'] : [],
    # The tests' emulated GPU reads the PTX.
    ['-fatbin', '--no-compress', '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@'],
  ],
)

# The copy is what makes Ninja assemble it again when the kernels change.
embedded_kernels = custom_target(
  input: ['driver/embedded_kernels.S', fatbin],
  output: 'embedded_kernels.S',
  command: ['cp', '@INPUT0@', '@OUTPUT@'],
)

cuda_plan = declare_dependency(
  dependencies: runtime,
  link_with: static_library(
    'npu-cuda-plan',
    'plan/chunks.cpp',
    'plan/convolution.cpp',
    'plan/layers.cpp',
    'plan/layout.cpp',
    'plan/packing.cpp',
    'plan/picture_packer.cpp',
    'plan/plan.cpp',
    dependencies: runtime,
    cpp_pch: precompiled,
    gnu_symbol_visibility: 'hidden',
    override_options: runtime_options,
  ),
)

cuda_module = shared_module(
  'npu-cuda-' + meson.project_version(),
  'batcher.cpp',
  'cuda_device.cpp',
  'driver/calls.cpp',
  'driver/gpu.cpp',
  'driver/stream.cpp',
  'executor.cpp',
  embedded_kernels,
  cpp_args: '-DNPU_FATBIN="@0@"'.format(fatbin.full_path()),
  link_args: ['-Wl,--gc-sections', '-Wl,--exclude-libs,ALL'],
  dependencies: [cuda_plan, cuda_header, dependency('dl')],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: runtime_options,
  install: true,
  install_dir: private_folder,
)
private_build_folders += meson.current_build_dir()
