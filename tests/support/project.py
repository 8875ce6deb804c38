"""A real git repository whose "kernels" are the scripted probe."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

PYTHON = shlex.quote(sys.executable)
SCRIPTED_LLAMA_BENCH = f"{PYTHON} -S '{Path(__file__).with_name('scripted_llama_bench.py')}'"
CONFIG = f"""
[build]
steps = ["sh build.sh"]

[[suite]]
name = "mul_mat"
kind = "probe"
command = "{PYTHON} -S probe.py"
op = "MUL_MAT"
grid = {{ type = ["q4_0", "iq4_nl"], n = [48, 64] }}
timeout = 5
"""


def git(folder, *arguments):
    command = ["git", "-c", "protocol.file.allow=always", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True)
        self.git("init", "--initial-branch=main")
        shutil.copy(Path(__file__).with_name("scripted_probe.py"), root / "probe.py")
        self.first = self.commit({}, {"build.sh": "echo built > built.txt\n", "kerneldelta.toml": CONFIG})

    def git(self, *arguments):
        return git(self.root, *arguments)

    def write(self, behaviour=None, files=None):
        files = dict(files or {}) | ({} if behaviour is None else {"behaviour.json": json.dumps(behaviour)})
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def commit(self, behaviour=None, files=None, message="Change"):
        self.write(behaviour, files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def configure(self, extra="", before="", replace=("", "")):
        self.write(files={"kerneldelta.toml": before + CONFIG.replace(*replace) + extra})
