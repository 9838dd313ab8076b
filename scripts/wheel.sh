#!/usr/bin/env bash
# Builds dist/pfwkit-*.whl for glibc 2.28, with every other library inside. The compiler, that glibc
# and the libraries come from conda-forge, into BUILD_DIRECTORY/toolchain.
#
#   wheel.sh BUILD_DIRECTORY
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.venv/bin:$PATH

build=$(realpath -m "$1") machine=$(uname -m)
toolchain=$build/toolchain platform=linux-${machine/x86_64/64}
packages=("gxx_$platform=14" "sysroot_$platform=2.28" pkg-config
    isa-l libdeflate lz4-c 'rocksdb=11.*=*default' xxhash zlib zstd
    python=3.13) # for check-install.sh, which needs one that runs on that glibc
bundled=(isa-l libdeflate lz4-c rocksdb snappy xxhash zstd)

if [[ $(cat "$toolchain/packages.txt" 2>/dev/null) != "${packages[*]} ${bundled[*]}" ]]; then
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "A wheel is built with conda-forge's compiler: put micromamba, mamba or conda on PATH." >&2
        echo "For this machine alone, 'pip install .' needs none of them." >&2
        exit 1
    fi
    echo "Installing a compiler for glibc 2.28 into $toolchain"
    rm -rf "$build"
    "$conda" create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
        "${packages[@]}" >/dev/null
    # conda leaves a package's licence in its cache.
    mkdir "$toolchain/licenses"
    for name in "${bundled[@]}"; do
        source=$(python -c 'import json, sys; print(json.load(sys.stdin)["link"]["source"])' \
            <"$(echo "$toolchain/conda-meta/$name"-[0-9]*.json)")
        cp -r "$source/info/licenses" "$toolchain/licenses/$name"
    done
    echo "${packages[*]} ${bundled[*]}" >"$toolchain/packages.txt"
fi

rm -rf "$build/unrepaired"
CC=$toolchain/bin/$machine-conda-linux-gnu-gcc PKG_CONFIG=$toolchain/bin/pkg-config \
    PKG_CONFIG_PATH='' CFLAGS="-ffile-prefix-map=$PWD=." LDFLAGS=-Wl,--gc-sections \
    CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} MAKEFLAGS='' \
    python -m pip wheel . --quiet --no-deps --no-build-isolation --wheel-dir "$build/unrepaired" \
    --config-settings "build-dir=$build/{wheel_tag}" --config-settings cmake.define.PFW_MANYLINUX=ON \
    --config-settings "cmake.define.PFW_BUNDLED_LICENSES=$toolchain/licenses"
rm -f dist/pfwkit-*.whl
if ! auditwheel repair --plat "manylinux_2_28_$machine" --only-plat --strip --wheel-dir dist \
    "$build"/unrepaired/*.whl >"$build/repair.log" 2>&1; then
    cat "$build/repair.log" >&2
    exit 1
fi
ls dist/pfwkit-*.whl
