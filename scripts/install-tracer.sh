#!/usr/bin/env bash
# Installs DFTracer into .venv-tracer, unless that is done. It stays out of .venv, since it brings
# dftracer-utils, whose `dftracer.utils` would hide ours.
#
#   install-tracer.sh               the tracer, for the tests and the demo
#   install-tracer.sh scoreboard    also numpy and h5py, and PyTorch for the CPU
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.deps/bin:$PATH

tracer='dftracer==2.2.*'

# install ENVIRONMENT NAME PIP_ARGUMENT...
install() {
    [[ -f $1/installed-$2 && $(<"$1/installed-$2") == "${*:3}" ]] && return
    echo "Installing $2 into $1"
    PIP_ROOT_USER_ACTION=ignore "$1/bin/python" -m pip install --quiet --only-binary :all: "${@:3}"
    echo "${*:3}" >"$1/installed-$2"
}

if [[ ! -x .venv-tracer/bin/pip ]]; then
    scripts/install-deps.sh python
    python3 -m venv .venv-tracer
fi
install .venv-tracer dftracer "$tracer"
[[ ${1:-} == scoreboard ]] || exit 0
install .venv-tracer numpy-h5py numpy h5py

# PyTorch has an environment of its own, because pydftracer imports it wherever it is installed,
# which adds seconds to every annotated program. PyPI has it only with gigabytes of CUDA.
torch=.venv-tracer/torch
if [[ ! -f $torch/installed-dftracer ]]; then
    rm -rf "$torch"
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "Installing PyTorch from conda-forge into $torch"
        "$conda" create --yes --quiet --prefix "$PWD/$torch" --override-channels \
            --channel conda-forge python=3.11 pip numpy pytorch-cpu >/dev/null
    else
        python3 -m venv "$torch"
        install "$torch" torch --index-url https://download.pytorch.org/whl/cpu torch numpy
    fi
fi
install "$torch" dftracer "$tracer"
