devenv.prepend('PYTHONPATH', meson.current_source_dir())
if not is_wheel
  subdir_done()
endif

python = import('python').find_installation(pure: false)
python.install_sources(
  'gstnpu/__init__.py',
  'gstnpu/_arrays.py',
  'gstnpu/_compile.py',
  'gstnpu/_detections.py',
  'gstnpu/_library.py',
  'gstnpu/_media.py',
  'gstnpu/_model.py',
  'gstnpu/hailo.py',
  'gstnpu/py.typed',
  subdir: 'gstnpu',
)

# The library, the command and ONNX Runtime lie beside those files.
private_folder = python.get_install_dir() / 'gstnpu'
program_folder = private_folder
library_folder = private_folder
