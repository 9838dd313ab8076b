#!/usr/bin/env bash
# Shows how to find out why a job is slow, and whether a fix helped.
#
#   demo.sh BUILD_DIRECTORY [TRACES]    without TRACES, on a program that it records
#
# PFW_DEMO_TRACER names the environment that has DFTracer, if that is not .venv-tracer.
set -euo pipefail

build=$1 traces=${2:-}
root=$(realpath --relative-to=. "$(dirname "$0")/..")
export PFW_CACHE_DIR=$build/demo-cache # a demo leaves nothing in the user's home

# Prints a command as it would be typed, and runs it.
show() {
    local word line=$build/bin/pfw
    for word in "${@:2}"; do
        [[ $word =~ ^[[:alnum:]_.,/:=-]+$ ]] || word="'${word//\'/\'\\\'\'}'"
        line+=" $word"
    done
    printf '\n# %s\n$ %s\n' "$1" "$line"
    "$build/bin/pfw" "${@:2}"
}

# The program writes into its working directory, which must be on a disk for its syncs to cost time.
record() {
    local tracer=${PFW_DEMO_TRACER:-$root/.venv-tracer} variant
    compgen -G "$tracer/lib/python3*/site-packages/dftracer" >/dev/null || return
    "${CC:-cc}" -O1 -D_GNU_SOURCE "$root/scoreboard/programs/ledger.c" -o "$demo/ledger" || return
    local pfw
    pfw=$(realpath "$build/bin/pfw") tracer=$(realpath "$tracer")
    printf '\n# Record a program that syncs after each entry, and its twin, which syncs once\n'
    for variant in slow fixed; do
        printf '$ pfw record -o %s -- ./ledger %s\n' "$variant" "$variant"
        (cd "$demo" && VIRTUAL_ENV=$tracer "$pfw" record -o "$variant" -- ./ledger "$variant") || return
    done
    rm "$demo/ledger.log"
}

report() {
    show "Write a report with charts, to open in a browser" report "$@" -o "$build/report.html" ||
        status=$?
}

# A file that is no trace fails each command, but only after the others are read.
status=0
if [[ -n $traces ]]; then
    traces=${traces/#\~\//$HOME/}
    if [[ ! -e $traces ]]; then
        echo "TRACES=$traces does not exist" >&2
        exit 1
    fi
    report "$traces"
    show "What is here?" info "$traces" || status=$?
    show "Why is the job slow?" diagnose "$traces" || status=$?
else
    demo=$build/demo
    rm -rf "$demo"
    mkdir -p "$demo"
    traces=$demo/slow fixed=$demo/fixed
    if ! record; then
        printf '\n# With no tracer here, these are stored recordings: a program that syncs after\n'
        printf '# each write, and its twin, which writes and syncs once\n'
        rm -rf "$traces" "$fixed"
        cp -r "$root/tests/fixtures/cases/recorded/fsync-before" "$traces"
        cp -r "$root/tests/fixtures/cases/recorded/fsync-after" "$fixed"
    fi
    report "$fixed" --baseline "$traces"
    show "Why is it slow?" diagnose "$traces"
    # The rest is the diagnosis of the twin.
    show "Did the fix help?" diagnose "$fixed" --baseline "$traces" | sed -n 1,4p
fi
exit "$status"
