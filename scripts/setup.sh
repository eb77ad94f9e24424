# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
# The set-up that the scripts share. Source it; it changes no directory.

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # the scripts that source this file use it
build=$root/build
oldest_gstreamer=1.22

die() {
  printf '%s\n' "flowsig: $1" "${@:2}" >&2
  exit 1
}

has_command() {
  command -v "$1" >/dev/null
}

has_module() {
  has_command pkg-config && pkg-config --exists "$1"
}

has_plugin() {
  has_module gstreamer-1.0 || return
  local folder folders
  IFS=: read -ra folders <<<"$(pkg-config --variable=pluginsdir gstreamer-1.0):${GST_PLUGIN_PATH-}:${GST_PLUGIN_SYSTEM_PATH_1_0-}"
  for folder in "${folders[@]}"; do
    [[ -e $folder/libgst$1.so || -e $folder/libgst$1.dylib ]] && return
  done
  return 1
}

has_runtime() {
  has_command clang &&
    compgen -G "$(clang -print-resource-dir)/lib/*/libclang_rt.$1*" >/dev/null
}

uses_apt() {
  has_command apt-get && has_command dpkg-query &&
    grep -Eqs '^ID(_LIKE)?=.*(debian|ubuntu)' /etc/os-release
}

# is_present PACKAGE PROBE
is_present() {
  if uses_apt; then
    # Another architecture's package is not missed.
    [[ $1 == *:* && ${1#*:} != "$(dpkg --print-architecture)" ]] && return
    dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null |
      grep -qx installed && return
    [[ $2 != - ]] || return
  fi
  [[ $2 == - ]] || "has_${2%%:*}" "${2#*:}"
}

refuse_gstreamer() {
  die "GStreamer $oldest_gstreamer or later is needed, and this system has $1." \
    'Debian 12, Ubuntu 24.04 and their successors are new enough.'
}

check_installed_gstreamer() {
  if has_module gstreamer-1.0 &&
    ! has_module "gstreamer-1.0 >= $oldest_gstreamer"; then
    refuse_gstreamer "$(pkg-config --modversion gstreamer-1.0)"
  fi
}

# Saves installing hundreds of packages that cannot work.
check_offered_gstreamer() {
  has_module gstreamer-1.0 && return
  local offered
  offered=$(LC_ALL=C apt-cache policy libgstreamer1.0-dev |
    sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
  if [[ $offered ]] && dpkg --compare-versions "$offered" lt "$oldest_gstreamer"; then
    refuse_gstreamer "$offered"
  fi
}

install_packages() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    has_command sudo || die 'Packages are missing, and there is no sudo. As root, run:' \
      "apt-get update && apt-get install --no-install-recommends $*"
    apt=(sudo "${apt[@]}")
  fi
  echo "flowsig: installing with apt-get: $*"
  # One unreachable third-party source fails the update, but not the install.
  "${apt[@]}" update || echo 'flowsig: trying with the package lists at hand.' >&2
  check_offered_gstreamer
  "${apt[@]}" install -y --no-install-recommends "$@" ||
    die "apt-get could not install: $*"
}

# require GROUP...: installs, or names, what is missing from those groups of
# packages.txt.
require() {
  local group package probe packages=() descriptions=()
  check_installed_gstreamer
  while read -r group package probe; do
    if [[ $group && " $* " == *" $group "* ]] && ! is_present "$package" "$probe"; then
      packages+=("$package")
      probe=${probe/module:/pkg-config module:}
      probe=${probe/plugin:/GStreamer plugin:}
      probe=${probe/runtime:/clang run-time library:}
      descriptions+=("  the ${probe/:/ } (Debian's package is $package)")
    fi
  done <"$root/scripts/packages.txt"

  ((${#packages[@]} > 0)) || return 0
  uses_apt || die 'Install these, then run this again:' "${descriptions[@]}"
  install_packages "${packages[@]}"
}

# add_mediamtx: puts it on PATH, from conda-forge if it is not there.
add_mediamtx() {
  local prefix=$root/build-mediamtx
  has_command mediamtx && return
  if [[ ! -e $prefix/bin/mediamtx ]]; then
    has_command micromamba &&
      echo 'flowsig: getting MediaMTX from conda-forge.' &&
      micromamba create --yes --quiet --prefix "$prefix" --override-channels \
        --channel conda-forge mediamtx || return
  fi
  PATH=$PATH:$prefix/bin
}

is_configured() {
  [[ -f $1/build.ninja ]]
}

# configure FOLDER OPTION...
configure() {
  if is_configured "$1"; then
    meson configure "$@"
  else
    meson setup "$1" "$root" "${@:2}"
  fi
}
