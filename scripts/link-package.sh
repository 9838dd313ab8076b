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
mkdir -p "$tree/pfwkit/libexec" # where a wheel has the command
ln -sfn ../../../bin/pfw "$tree/pfwkit/libexec/pfw"
site=$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
printf '%s\n' "$tree" "$tree/$(cat python/pfwkit.pth)" >"$site/pfwkit-checkout.pth"

# The commands that are written in Python, beside pfw, where it looks for them.
.venv/bin/python - "$(realpath "$1")/bin" <<'END'
import shlex, sys, tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for name, target in project.get("scripts", {}).items():
    module, function = target.split(":")
    code = f"import sys; from {module} import {function}; sys.exit({function}())"
    script = Path(sys.argv[1], name)
    script.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", "-c", code])} "$@"\n')
    script.chmod(0o755)
END
