"""The stages of clicks.sh."""

import hashlib
import random
import sys
from pathlib import Path

from common import MODE

if MODE == "prepare":
    countries = random.Random(5).choices([33, 1, 44], weights=[6, 86, 8], k=4000)
    rows = [f"{country},{visitor},/index.html\n" for visitor, country in enumerate(countries)]
    Path("clicks.csv").write_text("".join(rows))
elif sys.argv[2] == "partition":
    key = 0 if MODE == "slow" else 1
    rows = Path("clicks.csv").read_text().splitlines(keepends=True)
    for part in range(3):
        chosen = [row for row in rows if int(row.split(",")[key]) % 3 == part]
        Path(f"p{part}.csv").write_text("".join(chosen))
else:
    with open(f"{sys.argv[3]}.csv") as rows, open(f"{sys.argv[3]}.anon", "w") as output:
        for row in rows:
            country, visitor, page = row.split(",")
            alias = hashlib.pbkdf2_hmac("sha256", visitor.encode(), b"clicks", 2000).hex()
            output.write(f"{country},{alias},{page}")
