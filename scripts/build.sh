#!/usr/bin/env bash
# Configures and builds.
#
#   build.sh PRESET DIRECTORY [CMAKE_ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

preset=$1 directory=$2
mkdir -p "$directory"

# CMake keeps the compiler that it found first, so a new one needs a new cache.
compiler=$(command -v "${CC:-cc}" || echo "${CC:-}")
if [[ $(cat "$directory/compiler.txt" 2>/dev/null) != "$compiler" ]]; then
    rm -rf "$directory/CMakeCache.txt" "$directory/CMakeFiles"
    echo "$compiler" >"$directory/compiler.txt"
fi

if ! cmake --preset "$preset" -B "$directory" "${@:3}" >"$directory/configure.log"; then
    echo "Configuring failed; see $directory/configure.log." >&2
    echo "If a tool or library is missing, 'make deps' installs it." >&2
    exit 1
fi
# Not a part of the make that called this, so that the number of jobs is ours to set.
MAKEFLAGS=--no-print-directory \
    cmake --build "$directory" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
