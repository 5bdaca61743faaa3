# In a folder of its own, so that only what asks for it finds it.
emulator = shared_library(
  'cuda',
  'driver.cpp',
  'interpreter.cpp',
  'memory.cpp',
  'operations.cpp',
  'ptx.cpp',
  soversion: '1',
  include_directories: root,
  dependencies: [cuda_header, dependency('threads')],
  # It checks what it runs by itself, and has much to run.
  cpp_args: get_option('b_sanitize') == 'thread' ? [] : '-fno-sanitize=all',
  override_options: ['optimization=2'],
)
