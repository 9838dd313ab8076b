#!/usr/bin/env bash
# Installs scripts/requirements-NAME.txt into .venv for each NAME, unless that is done.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.deps/bin:$PATH

if ! .venv/bin/python -c 'import pip' 2>/dev/null; then
    scripts/install-deps.sh python
    python3 -m venv --clear .venv
fi
for name in "$@"; do
    list=requirements-$name.txt
    if ! cmp -s "scripts/$list" ".venv/$list"; then
        echo "Installing the $name tools into .venv"
        .venv/bin/python -m pip install --quiet --requirement "scripts/$list"
        cp "scripts/$list" .venv/
    fi
done
