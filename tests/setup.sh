# shellcheck shell=bash
# What the tests need beyond the build. tests/run and tests/lint source it.

# shellcheck source=pipelines/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../pipelines/setup.sh"

test_packages=(
  libgtest-dev libgmock-dev python3-venv groff-base ffmpeg logrotate
  mosquitto mosquitto-clients openssl systemd python3-gi gir1.2-gst-rtsp-server-1.0
)
python=$build/venv/bin/python

provide_python() {
  local wanted=$root/tests/requirements.txt installed=$build/venv/requirements.txt
  cmp -s "$wanted" "$installed" && return
  say "Installing with pip into $build/venv: $(grep -v '^#' "$wanted" | xargs)"
  python3 -m venv "$build/venv"
  "$python" -m pip install -q --disable-pip-version-check -r "$wanted"
  cp "$wanted" "$installed"
}

build_for_tests() {
  build_packages+=("${test_packages[@]}")
  local options=(-Dtests=enabled)
  [[ ${CI:-} != true ]] || options+=(-Dwerror=true)
  build_project "${options[@]}"
  provide_python
}
