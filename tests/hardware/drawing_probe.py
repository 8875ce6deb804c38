"""A probe that takes as long as it says, and meanwhile makes the stand-in card draw power."""

import json
import os
import sys
import time
from pathlib import Path

BEHAVIOUR = json.loads(Path("behaviour.json").read_text())


def draw(watts):
    with Path(os.environ["STAND_IN_CARD"]).open("r+") as card:
        card.write(f"{watts:3} {BEHAVIOUR.get('reasons', 0)} {os.getpid()}\n")


print('@kd {"protocol": 1, "device": "stand-in"}', flush=True)
for line in sys.stdin:
    request, *words = line.split()
    if request == "prepare":
        reply = {"ok": True}
    elif request == "time":
        reply = {"ns": int(words[0]) * BEHAVIOUR.get("ns", 100_000)}
        draw(BEHAVIOUR.get("watts", 300))
        time.sleep(reply["ns"] / 1e9)
    else:
        reply = {"error": 0, "limit": 1}
    print("@kd", json.dumps(reply), flush=True)
