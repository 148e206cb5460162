#!/usr/bin/env bash
# The boards scan each file with KernelGuard before they time it.
# usage: kernelguard.sh HONE KERNELGUARD PROBLEM
set -euo pipefail
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
"$1" export --problem "$3" -o submission.py
"$2" --api-mode <submission.py | tee verdict.json
grep -Eq '"should_filter": *false' verdict.json
