"""A llama-bench whose tokens take as long as it says, and meanwhile make the stand-in card draw power."""

import json
import os
import sys
import time
from pathlib import Path

BEHAVIOUR = json.loads(Path("behaviour.json").read_text())
OPTIONS = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True))

with Path(os.environ["STAND_IN_CARD"]).open("r+") as card:
    card.write(f"{BEHAVIOUR['watts']} 0 {os.getpid()}\n")
for option, key in (("-p", "n_prompt"), ("-n", "n_gen")):
    tokens = int(OPTIONS[option])
    if tokens:
        samples = [tokens * BEHAVIOUR["ns"]] * int(OPTIONS["-r"])
        time.sleep(sum(samples) / 1e9)
        print(json.dumps({"gpu_info": "stand-in", key: tokens, "samples_ns": samples}), flush=True)
