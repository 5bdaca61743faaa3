# shellcheck shell=bash
# Cross-builds for 64-bit ARM. It is sourced after tests/setup.sh.

arm_build=$build/arm
arm_root=$build/deps/arm64
arm_libraries=(libstdc++6 libprotobuf-dev libfmt-dev zlib1g-dev libgmock-dev nlohmann-json3-dev libutfcpp-dev
  libcli11-dev libspdlog-dev)

# Unpacks arm64 packages into a folder of ours. apt gets a state of its own, so the system is left
# as it was.
provide_arm_root() {
  [[ $(cat "$arm_root/packages" 2>/dev/null) != "${arm_libraries[*]}" ]] || return 0
  say "Unpacking arm64 packages into $arm_root: ${arm_libraries[*]}"
  local state package link
  state=$(mktemp -d)
  mkdir -p "$state"/{lists,archives}/partial "$arm_root/usr/lib"
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends "${arm_libraries[@]}" >&2
  ln -sfn usr/lib "$arm_root/lib"
  for package in "$state"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$arm_root"
  done
  find "$arm_root/usr/lib" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$arm_root$(readlink "$link")" "$link"
  done
  rm -r "$state"
  printf "[constants]\nsysroot = '%s'\n" "$arm_root" >"$arm_root/sysroot.ini"
  echo "${arm_libraries[*]}" >"$arm_root/packages"
}

# build_for_arm [MESON OPTION...]
build_for_arm() {
  install_packages g++-aarch64-linux-gnu qemu-user
  provide_arm_root
  say "Cross-building in $arm_build"
  [[ -f $arm_build/build.ninja ]] ||
    configure "$arm_build" --cross-file "$arm_root/sysroot.ini" \
      --cross-file "$root/tests/arm/aarch64.ini" "$@"
  ninja -C "$arm_build" -j "$(count_jobs)" >&2
}
