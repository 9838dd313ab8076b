#!/usr/bin/env bash
# Builds the parser alone for 64-bit Arm, and runs tests/unit/neon.c under QEMU.
#
#   check-neon.sh BUILD_DIRECTORY
set -euo pipefail
cd "$(dirname "$0")/.."

compiler=aarch64-linux-gnu-gcc
if ! command -v $compiler >/dev/null || ! command -v qemu-aarch64 >/dev/null; then
    echo "Without $compiler and qemu-aarch64, the NEON test is skipped." >&2
    exit
fi

# The only library is xxHash, which is inlined. Its header is copied, so that no other header of
# this machine is found beside it.
directory=$1
mkdir -p "$directory"
rm -f "$directory"/*.o
cp "$(pkg-config --variable=includedir libxxhash)/xxhash.h" "$directory"

sources=(
    src/base/{arena,buf,error,file,map,number,pager,text}.c src/json/{reader,writer}.c src/input/{frame,sniff}.c
    src/chunk/{chunk,field,render,shape,value}.c src/parse/*.c tests/unit/{checks,layout_checks,neon}.c
)
flags=(
    -std=gnu11 -O2 -Wall -Wextra -Wshadow -Werror -D_GNU_SOURCE -ffunction-sections
    -I "$PWD/include" -I "$PWD/src" -isystem .
)
printf '%s\0' "${sources[@]/#/$PWD/}" |
    (cd "$directory" && xargs -0 -n 2 -P "$(nproc)" $compiler "${flags[@]}" -c)
$compiler -static -Wl,--gc-sections "$directory"/*.o -lm -o "$directory/neon"
env -u PFW_KERNELS qemu-aarch64 "$directory/neon" tests/fuzz/seeds/{framing,json,scan,shapes}/*
