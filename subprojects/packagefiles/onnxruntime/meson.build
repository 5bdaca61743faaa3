project('onnxruntime', version: '1.20.1')

release = meson.current_source_dir()
