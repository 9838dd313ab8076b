#!/usr/bin/env bash
# Installs scripts/requirements-NAME.txt into .venv for each NAME, unless that is done.
# The name `extras` stands for all the optional dependencies in pyproject.toml.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.deps/bin:$PATH

if ! .venv/bin/python -c 'import pip' 2>/dev/null; then
    scripts/install-deps.sh python
    python3 -m venv --clear .venv
fi

requirements() {
    if [[ $1 != extras ]]; then
        cat "scripts/requirements-$1.txt"
        return
    fi
    .venv/bin/python - <<'END'
import tomllib

with open("pyproject.toml", "rb") as file:
    extras = tomllib.load(file)["project"]["optional-dependencies"]
print(*(line for name, lines in extras.items() if name != "all" for line in lines), sep="\n")
END
}

for name in "$@"; do
    list=.venv/requirements-$name.txt
    requirements "$name" >"$list.new"
    if ! cmp -s "$list.new" "$list"; then
        echo "Installing the $name tools into .venv"
        .venv/bin/python -m pip install --quiet --requirement "$list.new"
    fi
    mv "$list.new" "$list"
done
