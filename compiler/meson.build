subdir('head')
subdir('targets')

compiler_sources = files(
  'calibrate/calibrate.cpp',
  'calibrate/float_model.cpp',
  'calibrate/survey.cpp',
  'check_outputs.cpp',
  'compile.cpp',
  'data/data_set.cpp',
  'data/sample_sets.cpp',
  'data/samples.cpp',
  'data/synthetic_text.cpp',
  'evaluate/coco_annotations.cpp',
  'evaluate/outlines.cpp',
  'evaluate/yolo_labels.cpp',
  'fuse/builder.cpp',
  'fuse/cluster.cpp',
  'fuse/decompose.cpp',
  'fuse/decompose_einsum.cpp',
  'fuse/function.cpp',
  'fuse/fuse.cpp',
  'fuse/layer_norm_fusion.cpp',
  'fuse/partition.cpp',
  'fuse/rules/affine.cpp',
  'fuse/rules/arithmetic_rules.cpp',
  'fuse/rules/convolution_rules.cpp',
  'fuse/rules/layout_rules.cpp',
  'fuse/rules/normalization_rules.cpp',
  'fuse/rules/pooling_rules.cpp',
  'fuse/rules/resize_rules.cpp',
  'fuse/rules/rules.cpp',
  'fuse/rules/windows.cpp',
  'fuse/views.cpp',
  'graph/einsum.cpp',
  'graph/export.cpp',
  'graph/graph.cpp',
  'graph/node.cpp',
  'graph/proto.cpp',
  'graph/raise_opset.cpp',
  'head/adopt.cpp',
  'head/decoder_probe.cpp',
  'head/float_decoder.cpp',
  'head/head_layout.cpp',
  'head/metadata_labels.cpp',
  'head/picture.cpp',
  'head/place_recipe.cpp',
  'head/propose_cells.cpp',
  'head/propose_rows.cpp',
  'head/propose_tasks.cpp',
  'head/recipe.cpp',
  'head/recognize.cpp',
  'head/resize_export.cpp',
  'lower/activation.cpp',
  'lower/lower.cpp',
  'lower/lower_convolution.cpp',
  'lower/scales.cpp',
  'lower/stated_weights.cpp',
  'lower/weights.cpp',
  'option_parser.cpp',
  'parse/ceil_mode.cpp',
  'parse/clean.cpp',
  'parse/cut.cpp',
  'parse/dependence.cpp',
  'parse/dynamic_quantization.cpp',
  'parse/external_data.cpp',
  'parse/float16.cpp',
  'parse/fold.cpp',
  'parse/functions.cpp',
  'parse/import.cpp',
  'parse/input_shapes.cpp',
  'parse/load.cpp',
  'parse/newer_opsets.cpp',
  'parse/parse.cpp',
  'parse/qdq.cpp',
  'parse/small_integers.cpp',
  'parse/types.cpp',
  'quantize/gate.cpp',
  'quantize/qdq_model.cpp',
  'quantize/qdq_weights.cpp',
  'quantize/quantize.cpp',
  'quantize/raising.cpp',
  'quantize/reuse.cpp',
  'quantize/sensitivity.cpp',
  'quantize/width_search.cpp',
  'report/chart.cpp',
  'report/html.cpp',
  'report/report.cpp',
  'report/results.cpp',
  'report/schedule.cpp',
  'schedule/allocate.cpp',
  'schedule/context_plan.cpp',
  'schedule/emit.cpp',
  'schedule/geometry.cpp',
  'schedule/partition.cpp',
  'schedule/schedule.cpp',
  'schedule/tiling.cpp',
  'script/layer_commands.cpp',
  'script/option_commands.cpp',
  'script/outcome.cpp',
  'script/script.cpp',
  'script/syntax.cpp',
  'stages.cpp',
  'stored_options.cpp',
  'support/workers.cpp',
  'targets/targets.cpp',
  'trial/decide.cpp',
  'trial/pictures.cpp',
  'trial/scoring.cpp',
  'trial/told.cpp',
  'verify/agreement.cpp',
  'verify/average_precision.cpp',
  'verify/compare.cpp',
  'verify/device_model.cpp',
  'verify/judge.cpp',
)

numeric_sources = files(
  'calibrate/channels.cpp',
  'calibrate/histogram.cpp',
  'data/augment.cpp',
  'quantize/compensate.cpp',
  'quantize/equalize.cpp',
  'quantize/rounding.cpp',
)

# Debian ships libonnx with no pkg-config file.
onnx = declare_dependency(
  compile_args: ['-DONNX_ML=1', '-DONNX_NAMESPACE=onnx'],
  dependencies: [cpp.find_library('onnx_proto', has_headers: 'onnx/onnx_pb.h', header_args: '-DONNX_ML=1 -DONNX_NAMESPACE=onnx'.split()), dependency('protobuf')],
)
compiler_base = [media, inspect, cli11, formats['PICTURES'], formats['VIDEO'], formats['ARCHIVES']]
compiler_dependencies = [compiler_base, onnx, dependency('eigen3', include_type: 'system'), dependency('yaml-cpp')]
compiler_dependencies += [opencv_libraries, cpp.find_library('opencv_imgproc')]

# Only these spend time in loops of their own.
numerics = static_library(
  'npu-numerics',
  numeric_sources,
  dependencies: compiler_dependencies,
  gnu_symbol_visibility: 'hidden',
)

compiler = declare_dependency(
  dependencies: compiler_base,
  link_with: static_library(
    'npu-compiler',
    compiler_sources,
    dependencies: compiler_dependencies,
    link_whole: numerics,
    cpp_pch: precompiled,
    kwargs: light_library,
  ),
)

compiler_api = shared_library(
  'gst-npu-compiler',
  'api/functions.cpp',
  dependencies: [compiler, api_base],
  override_options: light_library['override_options'],
  kwargs: public_library,
)
gst_npu_compiler_dep = declare_dependency(link_with: compiler_api, dependencies: gst_npu_dep)
meson.override_dependency('gst-npu-compiler', gst_npu_compiler_dep)

if not is_wheel
  install_headers('../include/gst-npu-compiler.h')
  import('pkgconfig').generate(
    compiler_api,
    description: 'Compiles ONNX models to the .npu binaries of gst-npu',
    requires: api,
  )
endif
