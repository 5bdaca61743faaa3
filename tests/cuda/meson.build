subdir('emulator')

# The same tests, once for a real GPU and once for the emulated one.
device_tests = static_library(
  'cuda-device-tests',
  'compare.cpp',
  'device_test.cpp',
  dependencies: [test_models, gtest, gmock],
  override_options: test_options,
)
on_device = declare_dependency(link_whole: device_tests)

programs += cuda_module
suites += {
  'cuda': {'sources': files('plan_test.cpp', 'real_gpu.cpp'), 'dependencies': [on_device, cuda_plan]},
  'emulated-cuda': {
    'sources': files('emulated_test.cpp'),
    'dependencies': [on_device, cuda_header, declare_dependency(link_with: emulator)],
  },
}
