#!/bin/sh
# The shared library exports exactly the functions that the public headers declare.
set -eu
declared=$(cat "$2"/*.h | grep -o '^PFW_API [^(]*(' | grep -o 'pfw_[a-z_]*($' | tr -d '(' | sort)
exported=$(nm -D --defined-only "$1" | awk '$2 == "T" && $3 !~ /^_/ {print $3}' | sort)
if [ -z "$declared" ] || [ "$declared" != "$exported" ]; then
    printf 'declared:\n%s\n\nexported:\n%s\n' "$declared" "$exported"
    exit 1
fi
