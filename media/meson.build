# The compiler needs every format. A camera's npu reads those whose libraries are found.
needs_formats = compiler_option.allowed()

# Debian ships no pkg-config file with the parts of OpenCV.
opencv = dependency('opencv4', required: false, include_type: 'system')
opencv_libraries = [
  opencv.found() ? opencv.partial_dependency(compile_args: true, includes: true)
: declare_dependency(compile_args: '-isystem/usr/include/opencv4'),
  cpp.find_library('opencv_core', required: needs_formats),
  cpp.find_library('opencv_imgcodecs', required: needs_formats),
]
ffmpeg = []
foreach name : ['libavcodec', 'libavformat', 'libavutil', 'libswscale']
  ffmpeg += dependency(name, include_type: 'system', required: needs_formats)
endforeach
libzip = dependency('libzip', include_type: 'system', required: needs_formats)

# By the name under which cli/missing.cpp stands in for it: its sources and its libraries.
formats = {}
foreach name, part : {
  'PICTURES': [['picture_files.cpp'], opencv_libraries],
  'VIDEO': [['packet_survey.cpp', 'video.cpp'], ffmpeg],
  'ARCHIVES': [['npz.cpp'], [libzip]],
}
  is_found = true
  foreach needed : part[1]
    is_found = is_found and needed.found()
  endforeach
  if is_found
    reader = static_library('npu-' + name.to_lower(), part[0], dependencies: [runtime, part[1]], kwargs: light_library)
    formats += {name: declare_dependency(link_with: reader)}
  endif
endforeach

if pango.found()
  drawer = static_library('npu-draw', 'draw.cpp', dependencies: [runtime, drawing], kwargs: light_library)
  formats += {'DRAWING': declare_dependency(link_with: drawer)}
endif

media = declare_dependency(
  dependencies: runtime,
  link_with: static_library(
    'npu-media',
    ['image.cpp', 'input_files.cpp', 'npy_reader.cpp', 'own_files.cpp', 'synthetic.cpp', 'tensor_files.cpp'],
    dependencies: runtime,
    cpp_pch: precompiled,
    gnu_symbol_visibility: 'hidden',
  ),
)

if compiler_option.allowed()
  shared_module(
    'npu-python',
    'python_functions.cpp',
    dependencies: [api_base, media, formats['PICTURES'], formats['VIDEO'], formats['DRAWING']],
    override_options: light_library['override_options'],
    install: true,
    install_dir: private_folder,
  )
  devenv.prepend('LD_LIBRARY_PATH', meson.current_build_dir())
endif
