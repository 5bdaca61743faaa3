# shellcheck shell=bash
# A Debian root of its own, for checks on another release. It is sourced after pipelines/setup.sh.

# provide_debian_root SUITE FOLDER
provide_debian_root() {
  local suite=$1 system=$2 mirror file
  ((EUID == 0)) || fail "debootstrap and chroot need root" "Run this with sudo."
  install_packages debootstrap git
  if [[ ! -x $system/usr/bin/apt-get ]]; then
    # shellcheck disable=SC2016 # apt-get expands it.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
    say "Making a Debian $suite root in $system"
    debootstrap --include=ca-certificates "$suite" "$system" ${mirror:+"$mirror"} >/dev/null
  fi
  # It reaches packages the way that this machine does.
  for file in /etc/resolv.conf /etc/hosts /etc/pip.conf /etc/apt/apt.conf.d/*{proxy,registry}*; do
    [[ ! -f $file ]] || cp "$file" "$system$file"
  done
  cp /etc/ssl/certs/ca-certificates.crt "$system/etc/ssl/host.crt"
}

# enter_debian_root FOLDER COMMANDS
enter_debian_root() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  env -u CI -u DISPLAY -u WAYLAND_DISPLAY -u GST_PLUGIN_PATH -u PKG_CONFIG_PATH -u LD_LIBRARY_PATH -u PYTHONPATH \
    {PIP_CERT,REQUESTS_CA_BUNDLE}=/etc/ssl/host.crt HOME=/root LC_ALL=C.UTF-8 PATH=/usr/sbin:/usr/bin \
    unshare --mount bash -ec '
      mount --rbind /proc "$0/proc"
      mount --rbind /dev "$0/dev"
      chroot "$0" bash -ec "$1"' "$1" "$2"
}

# in_debian_root FOLDER COMMANDS. They start in a fresh clone of the last commit.
in_debian_root() {
  rm -rf "$1/src"
  git clone -q "$root" "$1/src/gst-npu"
  enter_debian_root "$1" "cd /src/gst-npu; $2"
}
