#!/usr/bin/env bash
# Checks or reformats all the code, with the tools in .venv.
#
#   lint.sh check BUILD_DIRECTORY    runs every check, and fails if any did
#   lint.sh format
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.venv/bin:$PATH

mapfile -t c_files < <(
    find bench cli include mpi python scoreboard src tests -name '*.[ch]' -o -name '*.cpp' | sort
)

if [[ $1 == format ]]; then
    clang-format -i "${c_files[@]}"
    ruff check --quiet --select I --fix
    ruff format
    exit
fi

# The programs of the fixtures and the scoreboard misuse the C library on purpose, to be traced doing so.
tidy() {
    printf '%s\n' "${c_files[@]}" | grep '\.c$' | grep -Ev '^(tests/fixtures|scoreboard)/' |
        xargs -P "$(nproc)" -n 4 clang-tidy --quiet -p "$1" 2>&1 |
        sed -e '/^[0-9]* warnings\? generated\.$/d' -e '/ Processing file /d'
}

failed=()
check() {
    echo "== $1"
    "${@:2}" || failed+=("$1")
}

check "folder order" python scripts/check_layers.py
check "clang-format" clang-format --dry-run --Werror "${c_files[@]}"
check "ruff format" ruff format --check
check "ruff" ruff check
check "mypy" mypy
check "mypy, scoreboard" mypy scoreboard/*.py # apart, since bench/ has a run.py too
check "tsc" tsc --project python/pfwkit/_viewer/page
check "clang-tidy" tidy "$2"

if ((${#failed[@]})); then
    printf 'failed: %s\n' "${failed[@]}" >&2
    echo "'make format' mends what clang-format and ruff format found." >&2
    exit 1
fi
