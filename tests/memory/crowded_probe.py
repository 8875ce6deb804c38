"""A probe on a made-up card of 1,000 MiB, which all its processes share through the folder that CARD names.

A cell takes as many MiB as its parameter `n` says. behaviour.json may give `more` for each `n`, a `leak` of
every cell, a `wrong` result, and what happens `when full`.
"""

import contextlib
import json
import os
import signal
import sys

with open("behaviour.json") as file:  # noqa: PTH123  pathlib would double the start-up time
    BEHAVIOUR = json.load(file)
CARD = os.environ["CARD"]


def reply(**fields):
    print("@kd", json.dumps(fields), flush=True)


def claim(mebibytes):
    with open(f"{CARD}/{os.getpid()}", "w") as own:  # noqa: PTH123
        own.write(str(mebibytes))


def taken_by_others():
    total = 0
    for pid in os.listdir(CARD):  # noqa: PTH208
        with contextlib.suppress(ProcessLookupError), open(f"{CARD}/{pid}") as other:  # noqa: PTH123
            os.kill(int(pid), 0)
            total += int(other.read() or 0) if int(pid) != os.getpid() else 0
    return total


def run_out():
    if BEHAVIOUR.get("when full") == "abort":
        print("ROCm error: out of memory\n  current device: 0\n  hipMalloc\nROCm error", file=sys.stderr)
        os.abort()
    if BEHAVIOUR.get("when full") == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    reply(failed="out of memory")


reply(protocol=1, device="crowded", requests=["weigh"])
leaked = 0
for line in sys.stdin:
    request, *words = line.split()
    if request in ("prepare", "weigh"):
        n = words[-1].removeprefix("n=")
        needed = int(n) + BEHAVIOUR.get("more", {}).get(n, 0)
        claim(leaked + needed)  # first, so that two which ask at once cannot both get it
        if taken_by_others() + leaked + needed > 1000:
            claim(leaked)
            run_out()
            continue
        leaked += BEHAVIOUR.get("leak", 0)
        reply(ok=True, memory_bytes=needed << 20 if request == "weigh" else None)
    elif request == "check":
        reply(error=BEHAVIOUR.get("wrong", 0), limit=1e-4)
    else:
        reply(ns=10**6 * int(words[0]))
