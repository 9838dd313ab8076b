#!/usr/bin/env bash
# Installs the library and the wheel outside the checkout, and uses each as a user would.
#
#   check-install.sh BUILD_DIRECTORY WHEEL TOOLCHAIN    the last is that of wheel.sh
set -euo pipefail
cd "$(dirname "$0")/.."

root=$PWD build=$(realpath "$1") wheel=$(realpath "$2") toolchain=$(realpath "$3")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH
export PFW_CACHE_DIR=$scratch/cache

# expect WHAT COMMAND...: the command must print the number of events that match.
expect() {
    local got
    got=$("${@:2}")
    if [[ $got != "$wanted" ]]; then
        echo "$1 gave '$got' instead of $wanted" >&2
        exit 1
    fi
    echo "ok: $1"
}

query='cat == "POSIX" and dur > 1ms' # as in the example of docs/library.md
"$build/bin/pfw" generate traces 2>/dev/null
wanted=$("$build/bin/pfw" count traces --no-index -q "$query")
((wanted > 0))

"$root/.venv/bin/python" -m venv --without-pip env
"$root/.venv/bin/python" -m pip --python env/bin/python install --quiet --no-index "$wheel"
expect "the wheel's pfw" env/bin/pfw count traces -q "$query"
for module in pfwkit dftracer.utils; do
    expect "import $module" env/bin/python -c "
import sys
from $module import TraceReader
print(sum(event['cat'] == 'POSIX' for event in TraceReader('traces').iter_json(query=sys.argv[1])))
" "$query"
done
for link in "$build"/bin/dftracer_*; do
    name=${link##*/}
    [[ $name != *_mpi ]] || continue # a wheel links no MPI
    [[ $(head -c 4 "env/bin/$name") == $'\177ELF' ]] || { echo "$name is not native" >&2 && exit 1; }
    diff <("env/bin/$name" --help) <("$link" --help)
done
echo "ok: the wheel's dftracer_* names"

# No extra is installed here.
for pair in plot:plot report:plot serve:serve sql:sql mcp:mcp; do
    name=${pair%:*} arguments=(traces)
    [[ $name != mcp ]] || arguments=()
    if said=$(env/bin/pfw "$name" "${arguments[@]}" 2>&1 </dev/null) ||
        [[ $said != *"'pfwkit[${pair#*:}]'"* ]]; then
        echo "pfw $name does not say what to install: $said" >&2
        exit 1
    fi
done
echo "ok: each command names its extra"

package=$(echo env/lib/python3*/site-packages/pfwkit)
if ldd "$package/libexec/pfw" "$package"/*.so |
    grep -E 'lib(rocksdb|isal|xxhash|zstd|lz4|pfw)[^ ]* =>' | grep -v '/pfwkit\.libs/'; then
    echo "the wheel needs those libraries from outside itself" >&2
    exit 1
fi

if readelf -d env/bin/pfw "$package/libexec/pfw" "$package"/*.so | grep -E 'PATH.*(\[|:)/'; then
    echo "the wheel searches those folders of this machine" >&2
    exit 1
fi
ls "$package"-*.dist-info/licenses/{rocksdb,isa-l,zstd} >/dev/null
ls "$package"/{_drawing/templates/report.html,_viewer/page/{index.html,main.js,style.css}} >/dev/null

sysroot=$(echo "$toolchain"/*/sysroot)
[[ -e $sysroot/lib64/libc-2.28.so ]]
old_glibc=("$sysroot"/lib64/ld-linux-*.so.* --inhibit-cache --library-path "$sysroot/lib64:$toolchain/lib")
for pass in text index; do
    expect "pfw on glibc 2.28, from the $pass" \
        "${old_glibc[@]}" "$package/libexec/pfw" count traces --index-dir old -q "$query"
done
expect "the package on glibc 2.28" "${old_glibc[@]}" "$toolchain/bin/python" -c "
import os, sys
assert os.confstr('CS_GNU_LIBC_VERSION') == 'glibc 2.28'
sys.path.append(os.path.dirname(sys.argv[1]))
import pfwkit
print(pfwkit.open('traces').count(query=sys.argv[2]))
" "$package" "$query"

cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
expect "the installed pfw" prefix/bin/pfw count traces -q "$query"
mkdir example
# shellcheck disable=SC2016 # the backticks are Markdown's
sed -n '/^```c$/,/^```$/{/^```$/q;/^```/!p}' "$root/docs/library.md" >example/count.c

PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name pfw.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs pfw) -Wl,-rpath,$(pkg-config --variable=libdir pfw)"
${CC:-cc} -std=c11 -Wall -Wextra -Werror example/count.c "${flags[@]}" -o example/count
expect "the C example, through pkg-config" example/count traces

cat >example/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(example C)
find_package(pfw 0.1 REQUIRED)
add_executable(count count.c)
target_link_libraries(count PRIVATE pfw::pfw)
END
cmake -S example -B example/build -DCMAKE_PREFIX_PATH="$scratch/prefix" >/dev/null
cmake --build example/build >/dev/null
expect "the C example, through CMake" example/build/count traces
