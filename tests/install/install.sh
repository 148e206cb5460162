#!/usr/bin/env bash
# Installs the build in two ways, and uses each from an empty folder.
# usage: install.sh BUILD
set -euxo pipefail
cd "$(mktemp -d)"
top=$PWD
trap 'rm -rf "$top"' EXIT
cmake --install "$1" --prefix "$top/prefix" >/dev/null
cpack --config "$1/CPackConfig.cmake" -B package >/dev/null
dpkg-deb --field package/hone_*.deb Depends | grep libcurl
dpkg-deb --extract package/hone_*.deb unpacked

for prefix in "$top/prefix" "$top/unpacked/usr"; do
  cd "$(mktemp -d -p "$top")"
  export PATH=$prefix/bin:/usr/bin:/bin
  hone --version | grep '^hone [0-9]'
  hone run --problem prefixsum --evaluator emulator --attempts 1 | grep 'Next: hone history'
  # It reads the files that were installed, and not the checkout's.
  echo "an installed template" >>"$prefix/share/hone/prompts/system.md"
  hone ask --problem prefixsum --evaluator emulator | grep "an installed template"
done

# shellcheck source=/dev/null
. "$prefix/share/bash-completion/completions/hone"
COMP_WORDS=(hone his) COMP_CWORD=1 && _hone hone && [ "${COMPREPLY[*]}" = history ]
COMP_WORDS=(hone run --att) COMP_CWORD=2 && _hone hone
[ "${COMPREPLY[*]}" = --attempts ]
