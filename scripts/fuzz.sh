#!/usr/bin/env bash
# Runs each libFuzzer target. What it learns and what it finds stay in the build directory.
#
#   fuzz.sh BUILD_DIRECTORY SECONDS    0 seconds replays the inputs and tries no new ones
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/.."

build=$1 seconds=$2
fuzzers=("$build"/bin/fuzz_*)
if ((${#fuzzers[@]} == 0)); then
    echo "there is no fuzzer in $build/bin" >&2
    exit 1
fi

status=0
for fuzzer in "${fuzzers[@]}"; do
    name=${fuzzer##*/fuzz_}
    mkdir -p "$build/corpus/$name" "$build/findings"
    # libFuzzer writes only to the first directory.
    arguments=(-timeout=25 -artifact_prefix="$build/findings/$name-" "$build/corpus/$name")
    [[ ! -d tests/fuzz/seeds/$name ]] || arguments+=("tests/fuzz/seeds/$name")
    [[ ! -f tests/fuzz/$name.dict ]] || arguments+=(-dict="tests/fuzz/$name.dict")
    if ((seconds > 0)); then
        arguments+=(-max_total_time="$seconds")
    else
        arguments+=(-runs=0)
    fi

    log=$build/fuzz_$name.log
    echo "fuzz_$name: running for $seconds s; the log is $log"
    if "$fuzzer" "${arguments[@]}" >"$log" 2>&1; then
        tail -n 2 "$log"
    else
        tail -n 80 "$log"
        echo "fuzz_$name failed; its input is in $build/findings" >&2
        status=1
    fi
done
exit "$status"
