"""Whole runs of numpy and Triton kernels on the CPU."""

import re

import pytest
from support.programs import ROOT, python_with_torch

PROBE = """
    import kdprobe, numpy, mylib

    @kdprobe.op("SCALE")
    def scale(n):
        x = numpy.random.default_rng(0).random(n, dtype="f4")
        return kdprobe.Kernel(run=lambda: mylib.scale(x), reference=lambda: 2 * x.astype("f8"))

    kdprobe.serve()
"""
LIBRARY = """
def scale(x):
    return x + x

def shift(x):
    return x + 1
"""


@pytest.fixture
def edit(library):
    library.commit({"mylib/__init__.py": LIBRARY, "probe.py": PROBE})
    return lambda old, new: library.judge({"mylib/__init__.py": LIBRARY.replace(old, new)})


@pytest.mark.alone
def test_a_slower_head_is_found_with_its_function(edit, library):
    result = edit("x + x", "[x + x for _ in range(5)][0]")
    assert result.json["verdict"] == "slower"
    assert [cell["params"] for cell in result.json["cells"]] == [{"n": "20000"}]
    assert re.search(r"Cause.*mylib\.scale", library.report())


@pytest.mark.alone
def test_a_comment_changes_nothing(edit):
    result = edit("def shift(x):", '# Adds one.\ndef shift(x):\n    """Documented."""')
    assert (result.json["verdict"], result.json["unexercised"], result.json["growth"]) == ("same", [], [])


@pytest.mark.alone
def test_a_function_that_no_cell_runs_is_not_called_the_same(edit):
    result = edit("x + 1", "x + 2")
    assert result.json["verdict"] == "inconclusive"
    assert [each["name"] for each in result.json["unexercised"]] == ["mylib.shift"]


def test_an_error_that_grows_within_its_tolerance_is_reported(edit, library):
    result = edit("x + x", "x * x.dtype.type(2.00001)")
    assert result.json["checks"][0]["head"] == "pass"
    assert [(each["of"], each["base"]) for each in result.json["growth"]] == [("error", 0)]
    assert "head is less accurate" in library.report().splitlines()[0]


def test_an_exception_breaks_head(edit):
    result = edit("x + x", "x + missing")
    assert result.json["verdict"] == "broken"
    assert "NameError" in result.json["checks"][0]["detail"]


def test_the_manual_s_example_catches_a_wrong_kernel(library):
    page = (ROOT / "docs/python.md").read_text()
    probe, config = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "toml"))
    config = config.replace("python3", str(library.python))
    library.commit({"mylib/__init__.py": LIBRARY, "probe.py": probe, "kerneldelta.toml": config})
    result = library.judge({"mylib/__init__.py": LIBRARY.replace("x + x", "x * x")}, "--set", "n=1000")
    assert result.json["verdict"] == "broken"


KERNELS = """
import triton, triton.language as tl

@triton.jit
def double(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at) * 2)

@triton.jit
def copy(x, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at))
"""
COMPILING_PROBE = """
    import kdprobe, triton, kernels
    from triton.backends.compiler import GPUTarget

    @kdprobe.op("SCALE")
    def scale(n):
        for kernel in (kernels.double, kernels.copy):
            signature = {"x": "*fp32", "out": "*fp32", "BLOCK": "constexpr"}
            source = triton.compiler.ASTSource(kernel, signature, {"BLOCK": 1024})
            triton.compile(source, target=GPUTarget("hip", "gfx942", 64))
        return kdprobe.Kernel(lambda: sum(range(n)), lambda: n * (n - 1) // 2)

    kdprobe.serve()
"""


def test_triton_s_kernels_for_gfx942_are_inspected(library):
    library.configure(python=python_with_torch())
    library.commit({"kernels.py": KERNELS, "probe.py": COMPILING_PROBE})
    edited = "# Both kernels move down.\n" + KERNELS.replace("tl.load(x + at) * 2", "tl.exp(tl.load(x + at))")
    result = library.judge({"kernels.py": edited})
    (kernel,) = result.json["kernels"]
    assert (kernel["name"], kernel["arch"], kernel["change"]) == ("double", "gfx942", "changed")
    assert kernel["head"]["code_bytes"] > kernel["base"]["code_bytes"]
    assert "1 of 2 GPU kernels changed on gfx942" in library.report()
    assert "| triton | 3.6.0 |" in library.report()
    assert result.json["unexercised"] == []


def test_a_triton_kernel_that_is_never_compiled_is_named(library):
    library.configure(python=python_with_torch())
    library.commit({"kernels.py": KERNELS, "probe.py": COMPILING_PROBE.replace(", kernels.copy", ",")})
    result = library.judge({"kernels.py": KERNELS.replace("0, BLOCK", "1, BLOCK + 1")})
    assert [each["name"] for each in result.json["unexercised"]] == ["kernels.copy"]
    assert result.json["verdict"] != "same"


# Triton's real autotuner, around a stand-in for the kernel, which needs a GPU. Each arm's luck is another.
TUNED = """
import os, triton

def kernel(BLOCK):
    return sum(range(BLOCK * 100))

class Launcher:
    fn = staticmethod(kernel)

    def run(self, BLOCK, **options):
        self.last = BLOCK
        return kernel(BLOCK)

def luck(call, quantiles):
    call()
    print("tuned", file=open(os.environ["TUNING_LOG"], "a"))
    return launcher.last * (1 if os.environ["KERNELDELTA_ARM"] == "base" else -1)

launcher = Launcher()
configs = [triton.Config({"BLOCK": size}) for size in (16, 128)]
tuner = triton.runtime.Autotuner(launcher, [], configs, [], None, None, do_bench=luck)
"""
TUNED_PROBE = """
    import kdprobe, tuned
    kdprobe.op("SCALE")(lambda n: kdprobe.Kernel(tuned.tuner.run))
    kdprobe.serve()
"""


@pytest.mark.alone
def test_an_unchanged_kernel_keeps_base_s_pick_and_a_changed_one_reports_its_own(library, monkeypatch):
    log = library.root.parent / "tunings"
    monkeypatch.setenv("TUNING_LOG", str(log))
    library.configure(python=python_with_torch())
    library.commit({"tuned.py": TUNED, "probe.py": TUNED_PROBE})
    result = library.judge({"tuned.py": "# A comment.\n" + TUNED})
    assert (result.json["verdict"], result.json["cells"][0]["differences"]) == ("same", {})
    assert len(log.read_text().split()) == 2
    result = library.judge({"tuned.py": TUNED.replace("BLOCK * 100", "100 * BLOCK")})
    assert result.json["verdict"] == "slower"
    assert re.search(r"pick for kernel differs in 1 shape: BLOCK: 16.* on base, BLOCK: 128", library.report())
    assert len(log.read_text().split()) == 4


# Answers as kdprobe does on a GPU, where a graph takes half the time of an eager call.
ON_A_CARD = """
    import json, os, pathlib, sys, mylib

    def reply(**fields):
        print("@kd", json.dumps(fields), flush=True)

    reply(protocol=1, device="A card")
    marker = pathlib.Path(os.environ["KERNELDELTA_INPUTS"], "not-captured-0")
    for line in sys.stdin:
        request, *words = line.split()
        if request == "prepare":
            falls_back = "timing=device" in words and (mylib.WAITS or marker.exists())
            in_a_graph = "timing=device" in words and not falls_back
            details = {"not captured": marker.name, "note": "Timed as eager calls on both arms: head waits"}
            reply(ok=True, details=details if falls_back else {})
        else:
            reply(error=0, limit=0, ns=int(words[0]) * (50_001 if in_a_graph else 100_003) if words else 0)
"""


def test_if_head_alone_cannot_be_captured_both_arms_time_eager_calls(library):
    library.commit({"mylib.py": "WAITS = False", "probe.py": ON_A_CARD})
    result = library.judge({"mylib.py": "WAITS = True"})
    changes = {cell["params"]["timing"]: cell["faster_pct"] for cell in result.json["cells"]}
    assert changes == {"device": 0, "eager": 0}
    assert "Timed as eager calls on both arms: head waits (1 shape)" in library.report()
