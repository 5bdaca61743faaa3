accelerator_sources = files(
  'access.cpp',
  'check_program.cpp',
  'scoreboard.cpp',
  'machine.cpp',
  'parameters.cpp',
  'program.cpp',
  'section.cpp',
  'tile.cpp',
  'timing.cpp',
)
accelerator_sources += custom_target(input: 'program.proto', kwargs: protoc)
