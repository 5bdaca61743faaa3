inspect = declare_dependency(
  link_with: static_library(
    'npu-inspect',
    ['listing.cpp', 'profile.cpp', 'recipe.cpp', 'summary.cpp', 'verdict.cpp'],
    dependencies: runtime,
    kwargs: light_library,
  ),
)
