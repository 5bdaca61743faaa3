# shellcheck shell=bash
# Installs what the build needs, and builds. pipelines/demo and tests/run source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

build_packages=(
  g++ meson pkg-config protobuf-compiler libprotobuf-dev libfmt-dev zlib1g-dev
  libonnx-dev libopencv-img{codecs,proc}-dev libavformat-dev libswscale-dev libzip-dev
  libcli11-dev nlohmann-json3-dev libeigen3-dev libspdlog-dev libutfcpp-dev libyaml-cpp-dev
  libzmq3-dev cppzmq-dev
  libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev libmosquitto-dev libpango1.0-dev fonts-dejavu-core
  gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good
  gstreamer1.0-plugins-ugly gstreamer1.0-libav ca-certificates
)

say() { printf '== %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n  %s\n' "$1" "$2" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    fail "installing packages needs root, and there is no sudo" "Run this as root: $*"
  fi
}

update_package_lists() {
  [[ -n ${lists_are_fresh:-} ]] || as_root apt-get update -qq || true
  lists_are_fresh=yes
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt-get. It needs what Debian calls: $*"
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '<${db:Status-Status}>' "$package" 2>/dev/null) == *'<installed>'* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing with apt-get: ${missing[*]}"
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Where the distribution has none, Meson fetches a private copy.
provide_onnxruntime() {
  pkg-config --atleast-version 1.20 libonnxruntime && return
  if [[ $(LC_ALL=C apt-cache policy libonnxruntime-dev 2>/dev/null) == *'Candidate: '[0-9]* ]]; then
    install_packages libonnxruntime-dev
  elif [[ ! -f $build/build.ninja ]]; then
    say "Meson will download ONNX Runtime 1.20.1: with micromamba from conda-forge, or else from its makers"
  fi
}

provide_build_packages() {
  install_packages "${build_packages[@]}"
  # Its analytics metadata came with GStreamer 1.24.
  ! pkg-config --atleast-version 1.24 gstreamer-1.0 || install_packages libgstreamer-plugins-bad1.0-dev
  provide_onnxruntime
}

# configure FOLDER [MESON OPTION...]
configure() {
  local folder=$1 output
  shift
  if [[ -f $folder/build.ninja ]]; then
    (($# == 0)) || meson configure "$folder" "$@"
  else
    output=$(meson setup "$folder" "$root" "$@" 2>&1) ||
      fail "Meson cannot set the build up: $(tail -n 8 <<<"$output")" "Install what it names, and try again."
  fi
}

# build_project [MESON OPTION...]
build_project() {
  provide_build_packages
  say "Building in $build"
  configure "$build" "$@"
  meson compile -C "$build" -j "$(count_jobs)" >&2
}

# A compiler takes up to 1.5 GB, which a Raspberry Pi does not have for every core.
count_jobs() {
  local jobs
  jobs=$(awk '/MemTotal/ { print int($2 / 1500000) }' /proc/meminfo 2>/dev/null) || jobs=2
  ((jobs <= $(nproc))) || jobs=$(nproc)
  echo $((jobs > 0 ? jobs : 1))
}

# Leaves the video of pedestrians from OpenCV's samples in the build folder.
provide_sample_video() {
  sample_video=$build/vtest.avi
  [[ -s $sample_video ]] && return
  command -v apt-get >/dev/null || fail "the sample video comes from a Debian package" "Give a video of your own."
  say "Downloading Debian's opencv-doc package, to unpack vtest.avi into $build (it is not installed)"
  local scratch
  scratch=$(mktemp -d)
  (cd "$scratch" && apt-get download -qq opencv-doc 2>/dev/null) ||
    { update_package_lists && (cd "$scratch" && apt-get download -qq opencv-doc); }
  mkdir -p "$build"
  dpkg-deb --fsys-tarfile "$scratch"/opencv-doc*.deb | tar -xO --wildcards '*/vtest.avi' >"$sample_video.partial"
  mv "$sample_video.partial" "$sample_video"
  rm -r "$scratch"
}
