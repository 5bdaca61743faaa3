# Every build with tests knows these files, so that they are linted. Only clang can link them.
fuzz_targets = static_library(
  'fuzz-targets',
  'binary_target.cpp',
  'entry.cpp',
  'file_targets.cpp',
  'mutation.cpp',
  dependencies: [compiler, onnx, test_models],
  build_by_default: false,
)

if get_option('fuzzers')
  executable(
    'fuzz',
    link_whole: fuzz_targets,
    dependencies: [compiler, test_models, declare_dependency(link_args: '-fsanitize=fuzzer')],
    kwargs: test_linking,
  )
endif
