"""kdprobe by itself, through the protocol."""

import json
import subprocess
import sys
import textwrap

import pytest
from support.programs import ROOT, python_with_torch


@pytest.fixture
def ask(tmp_path):
    """Starts a probe whose operation has this body, and gives its replies to the requests."""

    def run(body, *requests, arm="base", python=sys.executable, imports="numpy as np"):
        body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
        source = f"import kdprobe, {imports}\nfrom kdprobe import Kernel\n@kdprobe.op('X')\ndef x(n):\n{body}"
        (tmp_path / "probe.py").write_text(f"{source}\nkdprobe.serve()\n")
        (tmp_path / "kdprobe.py").write_text((ROOT / "kernels/kdprobe.py").read_text())
        (tmp_path / "inputs").mkdir(exist_ok=True)
        env = {"KERNELDELTA_ARM": arm, "KERNELDELTA_INPUTS": "inputs", "KERNELDELTA_ROTATE_MB": "1"}
        text = "\n".join(requests or ["prepare X n=1000", "time 3", "check"]) + "\n"
        done = subprocess.run([python, "probe.py"], input=text, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [json.loads(line[4:]) for line in done.stdout.splitlines() if line.startswith("@kd ")][1:]

    return run


def passes(replies):
    return replies[-1]["error"] is not None and replies[-1]["error"] <= replies[-1]["limit"]


@pytest.mark.parametrize(
    ("kernel", "is_right"),
    [
        ("lambda: x + x, lambda: 2 * x", True),
        ("lambda: x * 2.00001, lambda: 2 * x", False),
        ("lambda: (x + x).astype('f4'), lambda: 2 * x", True),
        ("lambda: (x * 2.001).astype('f4'), lambda: 2 * x", False),
        ("lambda: (x * 2.001).astype('f2'), lambda: 2 * x", True),
        ("lambda: (x * 2.1).astype('f2'), lambda: 2 * x", False),
        ("lambda: x * 2.1, lambda: 2 * x, tolerance=0.1", True),
        ("lambda: np.arange(n) + (x > 0.99), lambda: np.arange(n)", False),
        ("lambda: x[:-1], lambda: x", False),
        ("lambda: x.reshape(10, -1), lambda: x.reshape(-1, 10)", False),
        ("lambda: x * np.nan, lambda: x", False),
        ("lambda: x * np.nan, lambda: x * np.nan", False),
        ("lambda: np.where(x < 0.5, -np.inf, x), lambda: np.where(x < 0.5, -np.inf, x)", True),
        ("lambda: np.where(x < 0.5, np.inf, x), lambda: np.where(x < 0.5, -np.inf, x)", False),
        ("lambda: x[:0], lambda: x[:0]", False),
        ("lambda: None, lambda: x", False),
        ("lambda: x, lambda: None", False),
        ("lambda: x.sum(), lambda: sum(x.tolist())", True),
        ("lambda: x * 1j, lambda: x * -1j", False),
        ("lambda: (x, x + 1, 'ignored'), lambda: (x, x + 1, None)", True),
        ("lambda: (x, x + 1), lambda: (x, x + 2)", False),
        ("lambda: {'a': x}, lambda: {'a': x, 'b': x}", False),
        ("lambda: [[1.0, 2.0], [3.0, 4.0]], lambda: [[1, 2], [3, 4.5]]", False),
        ("lambda: x.tolist(), lambda: x", True),
        ("lambda: x + 1e-9 * (x == x.min()), lambda: x", True),
        ("lambda: x + 1e-9 * (x == x.min()), lambda: x, element_tolerance=1e-8", False),
        ("lambda: np.multiply(x, 2, out=x), lambda: 2 * x", True),
        ("lambda: x.sort(), lambda: np.sort(x)", True),
        ("lambda: np.negative(x, out=x), lambda: x", False),
        ("lambda: (1e9, 7), lambda: (1e9, 8)", False),
        ("lambda: (0.0, 10**9), lambda: (0.5, 10**9)", False),
        ("lambda: (np.float32(0.1), 7), lambda: (0.1, 7)", True),
        ("lambda: np.arange(n) + 2**62 + 1, lambda: np.arange(n) + 2**62", False),
        ("lambda: np.where(x < 0.5, -1e9, 0).astype('f4'), lambda: np.where(x < 0.5, -1e9, x)", False),
        ("lambda: (x - 1e9 * (x < 0.5)).astype('f4'), lambda: x - 1e9 * (x < 0.5)", True),
        ("lambda: np.where(x < 0.5, 0, x), lambda: np.where(x < 0.5, -1e9, x)", False),
        ("lambda: (x, x[:0]), lambda: (x, x[:0])", True),
        ("lambda: (x, x[:1]), lambda: (x, x[:0])", False),
        ("lambda: object(), lambda: (x, x)", False),
    ],
)
def test_a_result_is_held_to_its_reference(ask, kernel, is_right):
    assert passes(ask(f"x = np.random.random(n)\nreturn Kernel({kernel})")) == is_right


def test_an_element_that_is_never_written_fails(ask):
    body = """
        x = np.random.random(n)
        out = 2 * x
        return Kernel(lambda: np.multiply(x[:{}], 2, out=out[:{}]).base, lambda: 2 * x, outputs=[out])
    """
    assert passes(ask(body.format("n", "n")))
    assert not passes(ask(body.format(-1, -1)))


@pytest.mark.parametrize("run", ["2 * x", "np.multiply(x, 2, out=out)"])
def test_head_must_write_the_outputs_that_base_writes(ask, run):
    body = """
        x, out, total = np.random.random(n), np.zeros(n), np.zeros(1)
        return Kernel(lambda: {}, lambda: 2 * x, outputs=[out, total])
    """
    whole = "total.fill(x.sum()) or np.multiply(x, 2, out=out)"
    assert passes(ask(body.format(whole)))
    assert passes(ask(body.format(whole), arm="head"))
    assert "unwritten" in ask(body.format(run), arm="head")[-1]["note"]


def test_a_result_s_dtype_and_shape_are_details(ask):
    prepared, *_ = ask("x = np.ones(n)\nreturn Kernel(lambda: (x.astype('f4')[:, None], x.argsort()))")
    assert prepared["details"]["result"] == "float32[1000, 1], int64[1000]"


@pytest.mark.parametrize(("text", "value"), [("false", False), ("-3", -3), ("0.5", 0.5), ("1.10", "1.10")])
def test_a_parameter_arrives_as_its_type(ask, text, value):
    (prepared,) = ask("return Kernel(lambda: 1, details={'n': repr(n)})", f"prepare X n={text}")
    assert prepared["details"]["n"] == repr(value)


def test_inputs_are_restored_before_each_execution_and_rotate(ask):
    body = """
        x = np.ones(n)
        def run():
            assert x[0] == 1
            x[:] += 1
            print("@kd", id(x))
        return Kernel(run)
    """
    replies = ask(body, "prepare X n=32768", "time 9")
    (prepared,) = [reply for reply in replies if isinstance(reply, dict) and "ok" in reply]
    assert prepared["details"] == {"cache": "cold", "arrays that it overwrites": "1"}
    used = replies[-10:-1]
    assert len(set(used)) == 4
    assert used[4:] == used[:-4]


@pytest.mark.parametrize("cheat", ["lambda: 2 * x, tolerance=1", "lambda: 2.1 * x"])
def test_head_cannot_move_its_own_tolerance_or_reference(ask, cheat):
    body = "x = np.random.random(n)\nreturn Kernel(lambda: {} * x, {})"
    assert passes(ask(body.format(2, "lambda: 2 * x")))
    assert not passes(ask(body.format(2.1, cheat), arm="head"))


def test_what_cannot_run_is_declined_and_the_probe_goes_on(ask):
    body = """
        if n == 1: raise kdprobe.Unsupported("too small")
        if n == 2: raise MemoryError
        assert type(n) is int
        return Kernel(lambda: print("no newline", end=""))
    """
    replies = ask(body, "prepare Y", "prepare X n=1", "prepare X n=2", "time 1", "prepare X n=-3", "check")
    assert [next(iter(reply)) for reply in replies] == [
        *("unsupported", "unsupported", "failed", "failed", "ok", "unsupported")
    ]


def test_tensors(ask):
    body = """
        x = torch.randn(1000)
        half, grown = x.bfloat16(), x.clone().requires_grad_()
        def backward():
            (grown * grown).sum().backward()
            return grown.grad
        def skips_its_tail(calls=iter(range(99))):
            out = torch.empty(1000)
            stop = 1000 if next(calls) < 3 else 999
            out[:stop] = x[:stop]
            return out
        return [
            Kernel(lambda: half * half, lambda: half.double() ** 2),
            Kernel(lambda: x.mul_(2), lambda: (2 * x).numpy()),
            Kernel(backward, lambda: 2 * x),
            Kernel(lambda: half * half * 1.05, lambda: half.double() ** 2),
            Kernel(skips_its_tail, lambda: x),
        ][n]
    """
    requests = [request for n in range(5) for request in (f"prepare X n={n}", "time 2", "check")]
    replies = ask(body, *requests, python=python_with_torch(), imports="torch")
    assert [passes([reply]) for reply in replies[2::3]] == [True, True, True, False, False]
    assert replies[2]["limit"] == 1.6e-2
