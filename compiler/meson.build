subdir('targets')

compiler_sources = files(
  'calibrate/calibrate.cpp',
  'calibrate/coverage.cpp',
  'calibrate/float_model.cpp',
  'compile.cpp',
  'data/image.cpp',
  'data/input_files.cpp',
  'data/npy_reader.cpp',
  'data/npz.cpp',
  'data/packet_survey.cpp',
  'data/sample_sets.cpp',
  'data/samples.cpp',
  'data/tensor_files.cpp',
  'data/video.cpp',
  'evaluate/coco_annotations.cpp',
  'evaluate/yolo_labels.cpp',
  'fuse/builder.cpp',
  'fuse/cluster.cpp',
  'fuse/decompose.cpp',
  'fuse/function.cpp',
  'fuse/fuse.cpp',
  'fuse/partition.cpp',
  'fuse/rules/affine.cpp',
  'fuse/rules/arithmetic_rules.cpp',
  'fuse/rules/convolution_rules.cpp',
  'fuse/rules/layout_rules.cpp',
  'fuse/rules/normalization_rules.cpp',
  'fuse/rules/pooling_rules.cpp',
  'fuse/rules/resize_rules.cpp',
  'fuse/rules/rules.cpp',
  'fuse/rules/transposed_axis.cpp',
  'fuse/rules/windows.cpp',
  'fuse/spelled_layer_norm.cpp',
  'fuse/views.cpp',
  'graph/export.cpp',
  'graph/graph.cpp',
  'graph/node.cpp',
  'graph/proto.cpp',
  'graph/raise_opset.cpp',
  'head/ending.cpp',
  'head/grid_matchers.cpp',
  'head/metadata_labels.cpp',
  'head/output_matchers.cpp',
  'head/picture.cpp',
  'head/recognize.cpp',
  'head/split_branches.cpp',
  'head/tail.cpp',
  'lower/activation.cpp',
  'lower/lower.cpp',
  'lower/lower_convolution.cpp',
  'lower/scales.cpp',
  'lower/stated_weights.cpp',
  'lower/weights.cpp',
  'parse/ceil_mode.cpp',
  'parse/clean.cpp',
  'parse/cut.cpp',
  'parse/dependence.cpp',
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
  'quantize/sensitivity.cpp',
  'quantize/width_search.cpp',
  'report/chart.cpp',
  'report/html.cpp',
  'report/report.cpp',
  'report/results.cpp',
  'report/schedule.cpp',
  'schedule/allocate.cpp',
  'schedule/context_plan.cpp',
  'schedule/draft.cpp',
  'schedule/geometry.cpp',
  'schedule/listing.cpp',
  'schedule/partition.cpp',
  'schedule/profile.cpp',
  'schedule/schedule.cpp',
  'schedule/tiling.cpp',
  'script/layer_commands.cpp',
  'script/option_commands.cpp',
  'script/outcome.cpp',
  'script/script.cpp',
  'script/syntax.cpp',
  'stored_options.cpp',
  'support/own_files.cpp',
  'support/workers.cpp',
  'targets/targets.cpp',
  'verify/average_precision.cpp',
  'verify/compare.cpp',
  'verify/device_model.cpp',
  'verify/judge.cpp',
)

numeric_sources = files(
  'calibrate/channels.cpp',
  'calibrate/histogram.cpp',
  'data/augment.cpp',
  'data/synthetic.cpp',
  'quantize/compensate.cpp',
  'quantize/equalize.cpp',
  'quantize/rounding.cpp',
)

# Debian ships neither libonnx nor the parts of OpenCV with a pkg-config file.
onnx = declare_dependency(
  compile_args: ['-DONNX_ML=1', '-DONNX_NAMESPACE=onnx'],
  dependencies: [cpp.find_library('onnx_proto', has_headers: 'onnx/onnx_pb.h', header_args: '-DONNX_ML=1 -DONNX_NAMESPACE=onnx'.split()), dependency('protobuf')],
)
opencv = dependency('opencv4', required: false, include_type: 'system')
opencv_headers = (
  opencv.found() ? opencv.partial_dependency(compile_args: true, includes: true)
: declare_dependency(compile_args: '-isystem/usr/include/opencv4')
)
opencv_libraries = [cpp.find_library('opencv_core'), cpp.find_library('opencv_imgcodecs')]
json = dependency('nlohmann_json')

compiler_dependencies = [runtime, onnx, json, opencv_headers, opencv_libraries]
foreach name : ['eigen3', 'libavcodec', 'libavformat', 'libavutil', 'libswscale', 'libzip']
  compiler_dependencies += dependency(name, include_type: 'system')
endforeach

# Only these spend time in loops of their own. The rest builds much faster when less is optimised.
numerics = static_library(
  'npu-numerics',
  numeric_sources,
  dependencies: compiler_dependencies,
  gnu_symbol_visibility: 'hidden',
)
light_optimization = get_option('optimization') in ['2', '3'] ? ['optimization=1'] : []

compiler = declare_dependency(
  dependencies: [runtime, json],
  link_with: static_library(
    'npu-compiler',
    compiler_sources,
    dependencies: compiler_dependencies,
    link_whole: numerics,
    override_options: light_optimization,
    gnu_symbol_visibility: 'hidden',
  ),
)

subdir('cli')
