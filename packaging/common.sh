# packaging/build and packaging/check-glibc source this file in the top folder.
# shellcheck shell=bash

# The oldest glibc that a release runs on: that of CentOS 7.
glibc=2.17
tools=${XDG_CACHE_HOME:-$HOME/.cache}/cudald-packaging

# Puts maturin on PATH, with zig, which links for an old glibc and for another processor.
use_maturin() {
  [[ -x $tools/python/bin/pip ]] || python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet 'maturin>=1.9,<2' ziglang==0.15.2
  PATH=$tools/python/bin:$PATH
}

# Fails unless the program is dynamically linked and needs no newer glibc than $glibc.
check_glibc() {
  local newest
  newest=$(readelf --version-info --wide "$1" | grep -oP 'Name: GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
  echo "${1##*/} needs glibc $newest"
  if ! printf '%s\n' "$newest" "$glibc" | sort -V --check=quiet; then
    echo "a release must run on glibc $glibc" >&2
    return 1
  fi
}
