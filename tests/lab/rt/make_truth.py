"""The program writes truth.json itself; this only checks that both inversions happened."""

import json
import sys
from pathlib import Path

truth = json.loads(Path(sys.argv[1], "truth.json").read_text())
assert all(p["extra_ns"] > 20e6 for p in truth["planted"]), truth["planted"]
print(
    "slowest cycles:",
    sorted(((c["done_ns"] - c["due_ns"]) // 1000, c["id"]) for c in truth["cycles"])[-6:],
    "(us, id)",
)
