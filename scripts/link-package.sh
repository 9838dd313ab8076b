#!/usr/bin/env bash
# Makes pfwkit importable from .venv: the extension as built, and the Python sources in place.
#
#   link-package.sh BUILD_DIRECTORY
set -euo pipefail
cd "$(dirname "$0")/.."

tree=$(realpath "$1")/python
find "$tree/pfwkit" -maxdepth 1 -type l -delete
for source in "$PWD"/python/pfwkit/*; do
    [[ $source == */__pycache__ || $source == *.so ]] || ln -sfn "$source" "$tree/pfwkit/"
done
site=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
printf '%s\n' "$tree" "$tree/$(cat python/pfwkit.pth)" >"$site/pfwkit-checkout.pth"
