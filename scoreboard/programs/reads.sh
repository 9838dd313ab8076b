#!/bin/sh
# A workflow: trim, then three stages side by side, then a summary of all three. The stage `catalog`
# commits to SQLite after each row. In the twin it commits once.
set -e
[ "$1" != prepare ] || exec python reads.py prepare
python reads.py "$1" trim
python reads.py "$1" quality &
python reads.py "$1" catalog &
python reads.py "$1" align &
wait
python reads.py "$1" summary
