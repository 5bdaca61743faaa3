# The families are compiled in, so that `npu` needs no files beside it.
configure_file(
  output: 'families.h',
  configuration: {'NPU_FAMILIES': 'R"(' + import('fs').read('families.json').replace('\n', '') + ')"'},
)
