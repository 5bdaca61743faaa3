# Apart from the runtime, so that a program which draws nothing needs no fonts.
needs_pango = get_option('plugin').allowed() or compiler_option.allowed()
pango = dependency('pangocairo', include_type: 'system', required: needs_pango)
if pango.found()
  drawing = declare_dependency(
    link_with: static_library(
      'npu-drawing',
      ['figures.cpp', 'painter.cpp', 'stored_sprite.cpp'],
      dependencies: [runtime, pango],
      gnu_symbol_visibility: 'hidden',
    ),
  )
endif
