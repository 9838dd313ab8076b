#!/usr/bin/env bash
# Installs the system packages that are missing.
#
#   install-deps.sh GROUP...    build, python, clang, c++ (to test the C++ header),
#                               browser (to test the report), shells (to test completion),
#                               node (to run Perfetto's importer), mpi (for pfw-mpi),
#                               arm (to test the NEON kernel), peers (to measure) or
#                               typescript (to check the viewer's page)
#
# Uses apt as root or through a sudo that asks no password; else conda-forge, into .deps;
# else lists what to install. PFW_DEPS=apt, conda or none makes that choice by hand.
# shellcheck disable=SC2317 # the checks are called through need
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.deps/bin:$PATH

groups=("$@")
method=${PFW_DEPS:-auto}

has() { command -v "$1"; }
has_compiler() { echo 'int main(void) { return 0; }' | ${CC:-cc} -x c - -o /dev/null; }
has_cxx() { echo 'int main() {}' | c++ -x c++ - -o /dev/null; }
has_arm_compiler() { echo '#include <stdio.h>' | aarch64-linux-gnu-gcc -E -x c -; }
has_chromium() { has chromium-headless-shell || has chromium; }
has_python() { python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'; }

has_python_headers() {
    [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]]
}

has_cmake() {
    local version
    version=$(cmake --version | sed -n '1s/.* //p') &&
        printf '3.21\n%s\n' "$version" | sort -V -C
}

# Some packagings of a library come without a pkg-config file.
has_library() {
    pkg-config --exists "$1" || echo "#include <$2>" | ${CC:-cc} -E -x c -
}

has_mpi() { has mpirun && echo '#include <mpi.h>' | mpicc -E -x c -; }
has_ip() { PATH=$PATH:/usr/sbin:/sbin has ip; }

has_libfuzzer() {
    echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
        clang -fsanitize=fuzzer,address -x c - -o /dev/null
}

# need DEBIAN_PACKAGES CONDA_PACKAGES CHECK...
need() {
    if ! "${@:3}" >/dev/null 2>&1; then
        read -ra names <<<"$1" && apt_packages+=("${names[@]}")
        read -ra names <<<"$2" && conda_packages+=("${names[@]}")
    fi
}

# Fills apt_packages and conda_packages, and succeeds if nothing is missing.
all_present() {
    apt_packages=() conda_packages=()
    hash -r
    for group in "${groups[@]}"; do
        case $group in
        build)
            need build-essential c-compiler has_compiler
            need binutils binutils has ar
            need make make has make
            need cmake cmake has_cmake
            need pkg-config pkg-config has pkg-config
            need libisal-dev isa-l pkg-config --exists libisal
            need libxxhash-dev xxhash pkg-config --exists libxxhash
            need librocksdb-dev rocksdb has_library rocksdb rocksdb/c.h
            need libzstd-dev zstd pkg-config --exists libzstd
            need liblz4-dev lz4-c has_library liblz4 lz4.h
            need libdeflate-dev libdeflate pkg-config --exists libdeflate
            need zlib1g-dev zlib pkg-config --exists zlib
            need libcmocka-dev cmocka pkg-config --exists cmocka
            ;;
        python)
            need "python3 python3-venv" python has_python
            need python3-dev python has_python_headers
            ;;
        c++) need g++ cxx-compiler has_cxx ;;
        clang) need "clang libclang-rt-dev" "clang compiler-rt" has_libfuzzer ;;
        browser) need chromium-headless-shell "" has_chromium ;; # conda-forge has none
        node) need nodejs nodejs has node ;;
        typescript) need node-typescript typescript has tsc ;;
        mpi)
            need "openmpi-bin libopenmpi-dev" openmpi has_mpi
            need iproute2 iproute2 has_ip # for scripts/mpirun-here.sh
            ;;
        arm) # Debian's only
            need "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" "" has_arm_compiler
            need qemu-user "" has qemu-aarch64
            ;;
        peers)
            need pigz pigz has pigz
            need time time env time --version
            ;;
        shells)
            need zsh zsh has zsh
            need fish fish has fish
            need groff-base groff has groff
            ;;
        *) echo "install-deps.sh: no group is named '$group'" >&2 && exit 2 ;;
        esac
    done
    ((${#apt_packages[@]} == 0))
}

install_with_apt() {
    local as_root=()
    has apt-get >/dev/null || return 1
    if ((EUID != 0)); then
        [[ $method == apt ]] || sudo -n true 2>/dev/null || return 1
        as_root=(sudo)
    fi
    echo "Installing with apt: ${apt_packages[*]}"
    # One broken source fails the update, though the others may have what is needed.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${apt_packages[@]}"
}

# The whole environment goes in, since conda's libraries need conda's compiler.
install_with_conda() {
    local conda
    ((${#conda_packages[@]})) || return 1
    conda=$(has micromamba || has mamba || has conda || has "${MAMBA_EXE:-${CONDA_EXE:-}}") ||
        return 1
    echo "Installing from conda-forge into .deps"
    if [[ ! -d .deps/conda-meta ]]; then
        CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
            "$conda" env create --quiet --prefix "$PWD/.deps" --file environment.yml || return 1
    fi
    all_present || "$conda" install --yes --quiet --prefix "$PWD/.deps" \
        --override-channels --channel conda-forge "${conda_packages[@]}"
}

case $method in
auto) [[ ! -d .deps/conda-meta ]] || method=conda ;;
apt | conda | none) ;;
*) echo "PFW_DEPS must be apt, conda or none, not '$method'" >&2 && exit 2 ;;
esac

all_present && exit
if [[ $method == auto || $method == apt ]]; then
    install_with_apt && all_present && exit
fi
if [[ $method == auto || $method == conda ]]; then
    install_with_conda && all_present && exit
fi

cat >&2 <<END
Some packages are missing or too old (CMake 3.21 and Python 3.11 are the oldest that work).
Install them in one of these ways, then run make again.

  Debian or Ubuntu:  sudo apt-get install ${apt_packages[*]}
  Without root:      put micromamba, mamba or conda on PATH; make then fills .deps
  Anywhere else:     your system's development packages for: ${conda_packages[*]}
END
exit 1
