#!/usr/bin/env bash
# Installs scripts/requirements-NAME.txt into .venv for each NAME, unless that is done.
# The name `extras` stands for all the optional dependencies in pyproject.toml, and `plot` for
# that extra alone.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.deps/bin:$PATH

if ! .venv/bin/python -c 'import pip' 2>/dev/null; then
    scripts/install-deps.sh python
    python3 -m venv --clear .venv
fi

requirements() {
    if [[ $1 != extras && $1 != plot ]]; then
        cat "scripts/requirements-$1.txt"
        return
    fi
    .venv/bin/python - "$1" <<'END'
import sys, tomllib

with open("pyproject.toml", "rb") as file:
    extras = tomllib.load(file)["project"]["optional-dependencies"]
names = [name for name in extras if name != "all" and sys.argv[1] in ("extras", name)]
print(*(line for name in names for line in extras[name]), sep="\n")
END
}

for name in "$@"; do
    list=.venv/requirements-$name.txt
    requirements "$name" >"$list.new"
    if ! cmp -s "$list.new" "$list"; then
        echo "Installing the $name tools into .venv"
        .venv/bin/python -m pip install --quiet --no-compile --requirement "$list.new"
    fi
    mv "$list.new" "$list"
done
