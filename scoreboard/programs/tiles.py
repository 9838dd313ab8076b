"""Renders a map with one process for each of four regions, and `east` has most of the tiles.

The twin deals the same tiles out evenly. A sleep stands for rendering on a GPU.
"""

import subprocess
import sys
import time
from pathlib import Path

from common import MODE, read

UNEVEN = {"north": 8, "east": 40, "south": 10, "west": 6}

if len(sys.argv) > 2:
    region = sys.argv[2]
    with open(f"{region}.tiles", "wb", buffering=0) as tiles:
        for _ in range(int(read(f"{region}.plan"))):
            time.sleep(0.04)
            tiles.write(bytes(16384))
elif MODE != "prepare":
    for region, count in UNEVEN.items():
        Path(f"{region}.plan").write_text(str(count if MODE == "slow" else 16))
    renderers = [subprocess.Popen([sys.executable, "tiles.py", MODE, name]) for name in UNEVEN]
    codes = [renderer.wait() for renderer in renderers]
    if any(codes):
        sys.exit("a renderer failed")
    Path("map.tiles").write_bytes(b"".join(read(f"{name}.tiles") for name in UNEVEN))
