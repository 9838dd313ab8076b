#!/usr/bin/env bash
# Shows the main commands at work.
#
#   demo.sh BUILD_DIRECTORY [TRACES]    without TRACES, on a generated trace
set -euo pipefail

build=$1 traces=${2:-}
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

if [[ -z $traces ]]; then
    traces=$build/demo
    show "Make the traces of a training job" generate "$traces" --force
else
    traces=${traces/#\~\//$HOME/}
    if [[ ! -e $traces ]]; then
        echo "TRACES=$traces does not exist" >&2
        exit 1
    fi
fi

# A file that is no trace fails each command, but only after the others are read.
status=0
show "What is here? The first read also builds the index" info "$traces" || status=$?
show "How many events are there?" count "$traces" || status=$?
show "Of which kinds?" count "$traces" --by cat,io_kind || status=$?
show "The ten slowest I/O calls" \
    view "$traces" --preset io --sort dur --limit 10 --format table || status=$?
show "Slow writes, as JSON" view "$traces" --limit 3 --no-metadata \
    --query 'cat == "POSIX" and (name == "write" or name == "pwrite") and dur > 1ms' ||
    status=$?
show "Why is the job slow?" diagnose "$traces" || status=$?
show "The same with charts, to open in a browser" \
    report "$traces" -o "$build/report.html" || status=$?
printf '\nNext: %s/bin/pfw help\n' "$build"
exit "$status"
