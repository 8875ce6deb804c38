"""A probe that reports made-up times, so that a test of the scheduling does not depend on the machine.

behaviour.json maps words of a cell, such as "type=q4_0 n=64", to a time factor or to a fault.
Each line that it is sent is added to the file that REQUEST_LOG names.
"""

import json
import os
import random
import signal
import sys
import time

with open("behaviour.json") as file:  # noqa: PTH123  pathlib would double the start-up time
    BEHAVIOUR = json.load(file)


def reply(**fields):
    print("@kd", json.dumps(fields), flush=True)


def misbehave(fault):
    if fault == "crash":
        print("assertion failed in tile loader", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGABRT)
    elif fault == "hang":
        time.sleep(600)
    elif fault == "nonsense":
        print("@kd {not json", flush=True)
    elif fault == "flood":
        sys.stdout.write(("x" * 5000 + "\n") * 20)
    elif fault == "fork" and os.fork() == 0:
        os.setsid()
        time.sleep(600)


def check(rules):
    if "no reference" in rules:
        reply(unsupported="no reference")
    elif "nan" in rules:
        reply(error=None, limit=1e-4)
    else:
        wrong = "wrong" in rules or "lax" in rules
        reply(error=0.5 if wrong else 1e-7, limit=1 if "lax" in rules else 1e-4)


def prepare(words):
    rules = [rule for key, rule in BEHAVIOUR.items() if set(key.split()) <= set(words)]
    if "unsupported" in rules:
        reply(unsupported="no such kernel")
    elif "busy" in rules:
        reply(failed="the device is busy")
    else:
        reply(ok=True)
    return rules


def serve():
    misbehave(BEHAVIOUR.get("start"))
    reply(protocol=1, device="scripted")
    rules = []
    for line in sys.stdin:
        request, *words = line.split()
        if "REQUEST_LOG" in os.environ:
            with open(os.environ["REQUEST_LOG"], "a") as log:  # noqa: PTH123
                log.write(f"{os.environ['KERNELDELTA_ARM']} {os.getpid()} {line}")
        if request == "prepare":
            rules = prepare(words)
        elif request == "check":
            check(rules)
        else:
            ns = 1e5 * int(words[0]) * float(os.environ.get("TIME_FACTOR", 1)) * random.gauss(1, 0.001)
            for rule in rules:
                misbehave(rule)
                ns *= 1 if isinstance(rule, str) else rule
            time.sleep(0.01 if "dawdle" in rules else 0)
            reply(ns=round(ns))


serve()
misbehave(BEHAVIOUR.get("end"))
