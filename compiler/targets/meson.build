# The built-in targets are compiled in, so that `npu` needs no files beside it.
descriptions = []
foreach name : ['edge13', 'edge26', 'dsp8']
  descriptions += 'R"(' + import('fs').read(name + '.json') + ')"'
endforeach
configure_file(output: 'built_in.h', configuration: {'NPU_BUILT_IN_TARGETS': ', '.join(descriptions).replace('\n', '')})
