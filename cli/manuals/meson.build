fill_template = executable('fill-template', 'fill_template.cpp', dependencies: whole_cli, kwargs: light_library)

foreach output, place : {
  'npu.1': ['npu.1.in', get_option('mandir') / 'man1'],
  'npu': ['npu.bash.in', get_option('datadir') / 'bash-completion/completions'],
}
  custom_target(
    input: place[0],
    output: output,
    command: [fill_template, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: place[1],
  )
endforeach
