# tests/machines/run makes each system with this file. A function `make_NAME` fills the folder that it is given.
# shellcheck shell=bash

# debian SUITE FOLDER OPTION...: a Debian with g++ and make. The options go to mmdebstrap.
debian() {
  packaging/unpack-debian "$@" --include=bash,dash,coreutils,findutils,grep,sed,mawk,libc-bin,g++,make
  # update-alternatives would have made these names.
  local names
  for names in cc:gcc c++:g++ awk:mawk; do ln -sfn "${names#*:}" "$2/usr/bin/${names%:*}"; done
}

# A hook for mmdebstrap that unpacks packages without the ones that they depend on.
only() {
  # shellcheck disable=SC2016
  echo '--extract-hook=cd "$1/tmp" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq download' "$@" '&&
    for deb in *.deb; do dpkg-deb --fsys-tarfile $deb | tar -xC .. --keep-directory-symlink; done && rm *.deb'
}

make_debian11() {
  debian bullseye "$1" --components=main,contrib,non-free --include=cmake,python3 \
    "$(only nvidia-cuda-toolkit nvidia-cuda-dev libcudart11.0 libnvvm4 libthrust-dev libcub-dev)"
}

# g++ 15 stays off PATH until a job follows cudald's advice to install it.
make_sid() {
  debian sid "$1" --include=cmake,python3,rust-coreutils,g++-15
  mkdir "$1/usr/gcc-15"
  mv "$1"/usr/bin/*-15 "$1/usr/gcc-15"
}

make_arm() {
  debian bookworm "$1" --architectures=arm64,amd64 --include=python3-pip "$(only qemu-user-static:amd64)"
}

# Red Hat's repositories need a subscription, but conda-forge republishes its glibc as a sysroot.
# red_hat GLIBC FOLDER makes that sysroot the root, with RHEL 8's versions of gcc and make in /usr.
red_hat() {
  local root=$2 triplet=x86_64-conda-linux-gnu name
  local sysroot=$root/usr/$triplet/sysroot
  local conda=(micromamba create --quiet --yes --always-copy --override-channels --channel conda-forge)
  "${conda[@]}" --prefix "$root/usr" --relocate-prefix /usr "sysroot_linux-64=$1" gxx_impl_linux-64=8.5 \
    binutils_impl_linux-64=2.36.1 make=4.2.1 bash coreutils findutils gawk grep sed
  "${conda[@]}" --prefix "$root/tmp/gcc" --no-deps libstdcxx-ng=8.5
  (
    cd "$root"
    mkdir usr/lib64
    for name in bin lib lib64 sbin; do ln -s "usr/$name" .; done
    for name in usr/include usr/lib64 usr/bin lib64 sbin; do
      cp -a --remove-destination "$sysroot/$name/." "usr/${name#usr/}"
    done
    rm -r "$sysroot" usr/conda-meta usr/lib/libstdc++.so*
    ln -s / "$sysroot"

    # gcc's runtime is the system's, so programs need no run path to it, and conda's specs add none.
    mv usr/lib/lib{gcc_s,gomp}.so* tmp/gcc/lib/libstdc++.so* usr/lib64
    rm -r tmp/gcc
    cd "usr/lib/gcc/$triplet"/*/
    ln -sfn /usr/lib64/libstdc++.so.6 libstdc++.so
    { "$root/usr/bin/$triplet-gcc" -dumpspecs && printf '*startfile_prefix_spec:\n/usr/lib64/\n\n'; } >specs

    cd "$root/usr/bin"
    for name in "$triplet"-*; do ln -sfn "$name" "${name#"$triplet"-}"; done
    ln -sfn bash sh
  )
}

make_centos7() { red_hat 2.17 "$1"; }
make_rhel8() { red_hat 2.28 "$1"; }
