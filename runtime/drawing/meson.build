# Apart from the runtime, so that a program which draws nothing needs no fonts.
drawing = declare_dependency(
  link_with: static_library(
    'npu-drawing',
    'figures.cpp',
    'painter.cpp', 'stored_stamps.cpp',
    dependencies: [runtime, dependency('pangocairo', include_type: 'system')],
    gnu_symbol_visibility: 'hidden',
  ),
)
