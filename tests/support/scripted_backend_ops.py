"""Takes test-backend-ops' options, and prints as it does: each name after its case has run."""

import argparse
import json
import os
import re
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("mode")
for flag in "bopj":
    parser.add_argument(f"-{flag}", default="")
options = parser.parse_args()
behaviour = json.loads(Path("behaviour.json").read_text())
if options.j and behaviour.get("workers") != "work":
    sys.exit({"abort": os.abort}.get(behaviour.get("workers"), lambda: "Usage: test-backend-ops [mode]")())
wanted = re.findall(r"\w+\(.*?\)|\w+", options.o)

print("Testing 1 devices\n\nBackend 1/1: ROCm0")
for n in (17, 2, 16, 1) if options.j else (1, 2, 16, 17):
    params = f"type_a=q4_0,n={n},bs=[1,1]{behaviour.get('new keys', '')}"
    name, fault = f"MUL_MAT({params})", behaviour.get(str(n))
    if (wanted and not {"MUL_MAT", name} & set(wanted)) or not re.search(options.p, params):
        continue
    if fault in ("gone", "no memory"):
        print("failed to allocate tensors" if fault == "no memory" else "")
        continue
    if fault == "abort" and options.mode != "support":
        print("GGML_ASSERT(tile fits) failed", file=sys.stderr)
        os.abort()
    time.sleep(600 if fault == "hang" and options.mode != "support" else 0)
    if fault == "once" and not Path(os.environ["KERNELDELTA_INPUTS"], "failed").exists():
        Path(os.environ["KERNELDELTA_INPUTS"], "failed").touch()
        fault = "FAIL"
    print(f"  {name}: ", end="", flush=True)
    results = {
        "test": "FAIL" if fault == "FAIL" else "OK",
        "support": "NOT SUPPORTED" if fault == "unsupported" else "SUPPORTED",
        "perf": f"  100 runs - {20 if fault == 'slow' else 10}.00 us/run",
    }
    print(results[options.mode])
print("1/1 backends passed")
