#!/usr/bin/env bash
# Builds a wheel that holds every library it needs, as dist/pfwkit-*.whl.
#
#   wheel.sh BUILD_DIRECTORY
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.venv/bin:$PATH

build=$(realpath -m "$1")
rm -rf "$build/unrepaired"
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} MAKEFLAGS='' \
    python -m pip wheel . --quiet --no-deps --no-build-isolation \
    --config-settings "build-dir=$build/{wheel_tag}" --wheel-dir "$build/unrepaired"
rm -f dist/pfwkit-*.whl
if ! auditwheel repair --wheel-dir dist "$build"/unrepaired/*.whl >"$build/repair.log" 2>&1; then
    cat "$build/repair.log" >&2
    exit 1
fi
ls dist/pfwkit-*.whl
