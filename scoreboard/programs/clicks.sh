#!/bin/sh
# A workflow: partition a log by country, let xargs hash the visitors of each part, and merge. The
# part `p1` gets most of the rows, and the merge waits for it. The twin partitions by visitor.
set -e
[ "$1" != prepare ] || exec python clicks.py prepare
python clicks.py "$1" partition
printf '%s\n' p0 p1 p2 | xargs -P 3 -n 1 python clicks.py "$1" anonymize
cat p0.anon p1.anon p2.anon >clicks.anon
