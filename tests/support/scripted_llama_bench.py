"""A llama-bench with made-up times. It logs its options to the file that OPTION_LOG names.

SLOW_FIRST makes each test's first repetition slower, and WITHOUT_DEV makes it as old as to lack -dev.
"""

import json
import os
import sys

options = dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True))
if "-dev" in options and "WITHOUT_DEV" in os.environ:
    print("usage: llama-bench [options]")
    sys.exit("error: invalid parameter for argument: -dev")
if "OPTION_LOG" in os.environ:
    with open(os.environ["OPTION_LOG"], "a") as log:  # noqa: PTH123
        print(*sys.argv[1:], file=log)
tests = [(int(count), 0) for count in options["-p"].split(",")]
tests += [(0, int(count)) for count in options["-n"].split(",")]
for prompt, generate in tests:
    if prompt or generate:
        times = [10**6 * (prompt + generate)] * int(options["-r"])
        times[0] *= float(os.environ.get("SLOW_FIRST", 1))
        row = {"gpu_info": "scripted", "n_prompt": prompt, "n_gen": generate, "samples_ns": times}
        print(json.dumps(row), flush=True)
