"""A llama-bench with made-up times. It logs its options to the file that OPTION_LOG names.

SLOW_FIRST makes each test's first repetition slower, and WITHOUT_DEV makes it as old as to lack -dev.
MEBIBYTES are held, LOAD_SECONDS pass before the first test, and a prompt as long as TOO_LONG does not fit.
"""

import json
import os
import sys
import time

options = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True))
if "-dev" in options and "WITHOUT_DEV" in os.environ:
    print("usage: llama-bench [options]")
    sys.exit("error: invalid parameter for argument: -dev")
if "OPTION_LOG" in os.environ:
    with open(os.environ["OPTION_LOG"], "a") as log:  # noqa: PTH123
        print(*sys.argv[1:], file=log)
held = b"x" * (int(os.environ.get("MEBIBYTES", 0)) << 20)
time.sleep(float(os.environ.get("LOAD_SECONDS", 0)))
tests = [(int(count), 0) for count in options["-p"].split(",")]
tests += [(0, int(count)) for count in options["-n"].split(",")]
for prompt, generate in tests:
    if str(prompt) == os.environ.get("TOO_LONG"):
        sys.exit("ROCm error: out of memory")
    if prompt or generate:
        times = [10**6 * (prompt + generate)] * int(options["-r"])
        times[0] *= float(os.environ.get("SLOW_FIRST", 1))
        row = {"n_prompt": prompt, "n_gen": generate, "samples_ns": times}
        print(json.dumps(row | {"gpu_info": os.environ.get("GPU_INFO", "scripted")}), flush=True)
