"""The kerneldelta probe protocol for numpy, PyTorch and Triton kernels. docs/python.md is the guide.

    @kdprobe.op("SCALE")
    def scale(n):
        x = numpy.random.default_rng(0).random(n)
        return kdprobe.Kernel(run=lambda: mylib.scale(x), reference=lambda: 2 * x)

    kdprobe.serve()

It runs in the project's interpreter, from Python 3.9 on. So it imports only the standard library, and uses
another library only once the probe has imported it.
"""

from __future__ import annotations

import array
import ast
import contextlib
import functools
import gc
import hashlib
import inspect
import json
import math
import numbers
import os
import platform
import random
import re
import sys
import textwrap
import time
import traceback
import types
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

__all__ = ["Failed", "Kernel", "Unsupported", "op", "serve"]


class Unsupported(Exception):
    """This revision lacks the cell. If base has it, head is `broken`."""


class Failed(Exception):
    """The cell cannot run just now. Nobody is blamed."""


@dataclass
class Kernel:
    """One cell. docs/python.md explains each field."""

    run: Callable[[], Any]
    reference: Callable[[], Any] | None = None
    tolerance: float | None = None
    element_tolerance: float | None = None
    element_floor: float = 0
    inputs: Sequence[Any] = ()
    outputs: Sequence[Any] = ()
    cold: bool = True
    flops: float = 0
    bytes: float = 0
    details: dict[str, Any] = field(default_factory=dict)


Maker = Callable[..., Kernel]
_makers: dict[str, Maker] = {}


def op(name: str) -> Callable[[Maker], Maker]:
    """Registers a function that takes a cell's parameters by name, and gives its Kernel."""

    def register(make: Maker) -> Maker:
        _makers[name] = make
        return make

    return register


def _library(name: str) -> Any:
    return sys.modules.get(name)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


class _Notes:
    """Small JSON files in the folder that a variable names. Without the variable, they are kept in memory."""

    def __init__(self, variable: str) -> None:
        self._folder = Path(os.environ[variable]) if os.environ.get(variable) else None
        self._in_memory: dict[str, Any] = {}

    def read(self, name: str) -> Any:
        if self._folder is None:
            return self._in_memory.get(name)
        path = self._folder / name
        return json.loads(path.read_text()) if path.exists() else None

    def write(self, name: str, value: Any) -> None:
        if self._folder is None:
            self._in_memory[name] = value
            return
        partial = self._folder / f"{name}.{os.urandom(8).hex()}"
        partial.write_text(json.dumps(value))
        partial.replace(self._folder / name)


_IS_BASE = os.environ.get("KERNELDELTA_ARM", "base") == "base"
_IS_TRACED = "KERNELDELTA_TRACE" in os.environ
_from_base = _Notes("KERNELDELTA_INPUTS")  # for one run; only base may write
_lasting = _Notes("KERNELDELTA_JIT")  # the arm's own, for as long as its build


def _as_on_base(name: str, own: Any) -> Any:
    """Gives base's value, so that head cannot choose its own."""
    if _IS_BASE:
        _from_base.write(name, own)
    theirs = _from_base.read(name)
    return own if theirs is None else theirs


# Arrays: torch's tensors, numpy's arrays, and plain sequences of numbers.

_POISON = 113  # in place of NaN, for whole numbers


def _is_tensor(value: Any) -> bool:
    return bool(_library("torch")) and isinstance(value, _library("torch").Tensor)


def _is_ndarray(value: Any) -> bool:
    return bool(_library("numpy")) and isinstance(value, _library("numpy").ndarray)


def _is_plain(value: Any) -> bool:
    is_sequence = isinstance(value, (list, tuple, bytes, bytearray, array.array))
    return is_sequence and all(isinstance(item, numbers.Number) for item in value)


def _is_writable_array(value: Any) -> bool:
    if _is_tensor(value):
        return value.layout == _library("torch").strided and not value.is_meta
    if _is_ndarray(value):
        return bool(value.dtype != object)
    return _is_plain(value) and not isinstance(value, (tuple, bytes)) and len(value) > 1


def _size_in_bytes(value: Any) -> int:
    if _is_tensor(value):
        return int(value.numel() * value.element_size())
    return int(value.nbytes) if _is_ndarray(value) else 8 * len(value)


def _copy_of(value: Any) -> Any:
    if _is_tensor(value):
        return value.detach().clone()
    return value.copy() if _is_ndarray(value) else value[:]


def _has_changed(value: Any, before: Any) -> bool:
    """Compares bits, since NaN differs from itself."""
    if _is_tensor(value):
        torch = _library("torch")
        bits = [each.detach().contiguous().reshape(-1).view(torch.uint8) for each in (value, before)]
        return not torch.equal(*bits) or (value.is_leaf and value.grad is not None)
    return bool(value.tobytes() != before.tobytes() if _is_ndarray(value) else value != before)


def _put_back(value: Any, before: Any) -> None:
    if _is_tensor(value):
        value.data.copy_(before)
        value.grad = None
    elif _is_ndarray(value):
        value[...] = before
    else:
        value[:] = before


def _poison(value: Any) -> None:
    """So that an element which is never written fails."""
    with contextlib.suppress(RuntimeError, ValueError):  # it is read-only
        if _is_tensor(value):
            value.data.fill_(math.nan if value.is_floating_point() else _POISON)
        elif _is_ndarray(value):
            value.fill(math.nan if value.dtype.kind in "fc" else _POISON)


def _count_poisoned(value: Any) -> int:
    if _is_tensor(value):
        return int((value != value if value.is_floating_point() else value == _POISON).sum())
    if _is_ndarray(value):
        return int((value != value if value.dtype.kind in "fc" else value == _POISON).sum())
    return 0


def _form_of(result: Any) -> str:
    """Gives the dtypes and shapes of a result. Values can be right in a form that breaks its callers."""
    if isinstance(result, (tuple, list, dict)) and not _is_plain(result):
        parts = list(result.values() if isinstance(result, dict) else result)
        return ", ".join(filter(None, map(_form_of, parts[:8])))
    if _is_tensor(result) or _is_ndarray(result):
        return f"{str(result.dtype).removeprefix('torch.')}{list(result.shape)}"
    return ""


def _address(value: Any) -> int:
    if _is_tensor(value):
        return int(value.untyped_storage().data_ptr())
    return _address(value.base) if _is_ndarray(value) and value.base is not None else id(value)


def _arrays_in(start: Any, most_objects: int = 5000) -> list[Any]:
    """Finds the arrays that a value holds, or that a function can reach without a call."""
    found, queue = [], [start]
    seen: set[int] = set()
    for value in queue:
        if id(value) in seen or len(seen) > most_objects:
            continue
        seen.add(id(value))
        if _is_writable_array(value):
            found.append(value)
        else:
            queue += _parts_of(value)
    return found


def _parts_of(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, types.MethodType):
        return [value.__self__]
    if isinstance(value, types.FunctionType):
        parts = [value.__defaults__, value.__kwdefaults__]
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # not assigned yet
                parts.append(cell.cell_contents)
        if value.__module__ == "__main__":
            parts += [value.__globals__.get(name) for name in value.__code__.co_names]
        return parts
    is_code = isinstance(value, (type, types.ModuleType)) or type(value).__module__.startswith("triton")
    return [] if is_code else list(getattr(value, "__dict__", {}).values())


def _sample_of(value: Any, count: int = 2000) -> list[complex]:
    """Gives evenly spread elements. The step is odd, so that it does not stay in one column."""
    flat = value.reshape(-1) if _is_tensor(value) or _is_ndarray(value) else value
    some = flat[:: len(flat) // count | 1]
    return [complex(item) for item in (some.tolist() if hasattr(some, "tolist") else some)]


# Checking a result.


@dataclass
class _Limits:
    overall: float
    rounding: float  # the error that the dtype alone may give
    element: float | None
    floor: float


# By the start of the dtype's name: the tolerance, the error of rounding, and the smallest normal number.
_DTYPES = {
    "float64": (1e-7, 1e-16, 1e-300),
    "complex128": (1e-7, 1e-16, 1e-300),
    "float32": (2e-5, 3e-8, 1.2e-38),
    "complex64": (2e-5, 3e-8, 1.2e-38),
    "float16": (2e-3, 2.5e-4, 6.1e-5),
    "bfloat16": (1.6e-2, 2e-3, 1.2e-38),
    "float8": (0.125, 3e-2, 1.6e-2),
}
_EXACT = (1e-30, 0.0, 1.0)  # for whole numbers
_CHUNK = 2**23  # elements that are compared at once
_WORST_ELEMENT_WEIGHT = 0.1
_LEAST_MASK = 9000  # attention's masks run from -1e4 to the dtype's lowest
_MASK_GAP = 100  # times the largest other value
_MOST_SCALARS = 16  # of a tuple, that count as separate results


def _limits_for(actual: Any, kernel: Kernel) -> _Limits:
    if _is_plain(actual):
        is_whole = all(isinstance(item, numbers.Integral) for item in actual)
        dtype = "float32" if getattr(actual, "typecode", "") == "f" else "int" if is_whole else "float64"
    else:
        dtype = str(actual.dtype).removeprefix("torch.")
    overall, rounding, tiny = next((row for name, row in _DTYPES.items() if dtype.startswith(name)), _EXACT)
    if kernel.tolerance is not None:
        overall = max(kernel.tolerance, _EXACT[0])
    return _Limits(overall, rounding, kernel.element_tolerance, max(kernel.element_floor, tiny))


class _Mismatch(Exception):
    """A result has another form than its reference."""


def _pairs(actual: Any, expected: Any) -> Iterator[tuple[Any, Any]]:
    """Gives each array of a result with its reference. A reference of None leaves one out."""
    if expected is None:
        return
    actual, expected = _as_array(actual), _as_array(expected)
    torch, numpy = _library("torch"), _library("numpy")
    if actual is None:
        raise _Mismatch("the kernel gave no result")
    if _is_tensor(actual):
        wide = expected if _is_tensor(expected) or not numpy else numpy.asarray(expected)
        yield actual.detach(), torch.as_tensor(wide).detach()
    elif _is_ndarray(actual) or _is_ndarray(expected) or _is_tensor(expected):
        expected = expected.detach().cpu().double() if _is_tensor(expected) else expected
        yield numpy.asarray(actual), numpy.asarray(expected)
    else:
        yield from _pairs_of_parts(actual, expected)


def _pairs_of_parts(actual: Any, expected: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, part in expected.items():
            yield from _pairs(actual.get(key), part)
    elif isinstance(actual, dict) or isinstance(expected, dict) or not hasattr(actual, "__len__"):
        raise _Mismatch(
            f"the kernel gave a {type(actual).__name__}, and its reference a {type(expected).__name__}"
        )
    elif len(actual) != len(expected):
        raise _Mismatch(f"the kernel gave {len(actual)} values, and its reference {len(expected)}")
    elif _is_plain(actual) and _is_plain(expected) and not _holds_separate_results(actual):
        yield actual, expected
    else:
        for own, wanted in zip(actual, expected):
            yield from _pairs(own, wanted)


def _holds_separate_results(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) <= _MOST_SCALARS


def _as_array(value: Any) -> Any:
    if _library("numpy") and isinstance(value, _library("numpy").generic):
        return _library("numpy").asarray(value)
    return [value] if isinstance(value, numbers.Number) else value


@dataclass
class _Deviation:
    """How far an array is from its reference. Equal infinities, and NaN in both, count as equal."""

    floor: float
    count: int = 0
    squares: float = 0
    reference_squares: float = 0
    worst: float = 0  # the largest difference
    worst_reference: float = 0
    element: float = 0  # the largest relative one

    def add_numbers(self, actual: Sequence[complex], expected: Sequence[complex]) -> None:
        for own, wanted in zip(actual, expected):
            if own != own and wanted != wanted:
                continue
            gap = 0 if own == wanted else abs(own - wanted)
            size = abs(wanted) if abs(wanted) < math.inf else 0
            self._add(1, gap * gap, size * size, gap, size, gap / max(size, self.floor))

    def add_arrays(self, actual: Any, expected: Any) -> None:
        shapes = [tuple(length for length in each.shape if length != 1) for each in (actual, expected)]
        if shapes[0] != shapes[1]:
            raise _Mismatch(f"its shape is {tuple(actual.shape)}, not {tuple(expected.shape)}")
        lib = _library("torch" if _is_tensor(actual) else "numpy")
        actual, expected = actual.reshape(-1), expected.reshape(-1)
        for start in range(0, len(actual), _CHUNK):
            chunks = [each[start : start + _CHUNK] for each in (actual, expected)]
            own, wanted = (_widened(chunk, actual) for chunk in chunks)
            both_nan = lib.isnan(own) & lib.isnan(wanted)
            gaps, sizes = abs(own - wanted), abs(wanted)
            gaps[both_nan | (own == wanted)] = 0
            sizes[~lib.isfinite(sizes)] = 0
            if all(str(chunk.dtype).endswith("int64") for chunk in chunks):  # a double drops their last bits
                other = chunks[1].to(actual.device) if _is_tensor(actual) else chunks[1]
                gaps[(chunks[0] != other) & (gaps == 0)] = 1
            _shrink_masks(gaps, sizes)
            place, count = int(gaps.argmax()), len(own) - int(both_nan.sum())
            element = (gaps / sizes.clip(min=self.floor)).max()
            figures = (gaps * gaps).sum(), (sizes * sizes).sum(), gaps[place], sizes[place], element
            self._add(count, *map(float, figures))

    def _add(
        self, count: int, squares: float, of_reference: float, gap: float, size: float, element: float
    ) -> None:
        self.count += count
        self.squares += squares
        self.reference_squares += of_reference
        self.element = max(self.element, element)
        if gap > self.worst:
            self.worst, self.worst_reference = gap, size

    def error(self) -> float:
        """The root mean square over the reference's. One far-off element would drown, so it counts too."""
        if not self.count or not math.isfinite(self.squares):
            return math.inf  # comparing nothing is no pass
        typical = math.sqrt(self.reference_squares / self.count) or 1
        worst = self.worst / max(typical, self.worst_reference)
        return max(math.sqrt(self.squares / self.count) / typical, worst * _WORST_ELEMENT_WEIGHT)


def _shrink_masks(gaps: Any, sizes: Any) -> None:
    """Scales a mask's elements down to the others' size. Beside -1e9, any error in those would vanish."""
    largest = float(sizes.max())
    if largest < _LEAST_MASK:
        return
    is_masked = sizes > 0.99 * largest
    of_others = float((sizes * ~is_masked).max())
    if 0 < of_others < largest / _MASK_GAP:
        gaps[is_masked] *= of_others / largest
        sizes[is_masked] = of_others


def _is_empty(value: Any) -> bool:
    return (len(value) if _is_plain(value) else math.prod(value.shape)) == 0


def _widened(chunk: Any, like: Any) -> Any:
    is_complex = "complex" in f"{chunk.dtype}{like.dtype}"
    if _is_tensor(chunk):
        torch = _library("torch")
        return chunk.to(like.device).to(torch.complex128 if is_complex else torch.float64)
    return chunk.astype("complex128" if is_complex else "float64")


def _judge(pairs: Sequence[tuple[Any, Any]], kernel: Kernel, cell: str, inputs: str) -> dict[str, Any]:
    """Gives the reply to `check`. `inputs` is a digest of them, or empty if none were found."""
    pairs = [pair for pair in pairs if not all(map(_is_empty, pair))]
    if not pairs:
        raise _Mismatch("its reference gave nothing to compare")
    own_limits = [vars(_limits_for(actual, kernel)) for actual, _ in pairs]
    of_base = _as_on_base(_digest("limits", cell), own_limits)
    all_limits = [_Limits(**each) for each in (of_base if len(of_base) == len(pairs) else own_limits)]
    findings = []  # each is a share of its limit, with a note
    for place, ((actual, expected), limits) in enumerate(zip(pairs, all_limits)):
        name = f"result {place + 1}: " if len(pairs) > 1 else ""
        whole = _Deviation(limits.floor)
        (whole.add_numbers if _is_plain(actual) else whole.add_arrays)(actual, expected)
        findings += [(share, name + note) for share, note in _shares_of_limits(whole, limits)]
        if inputs and place < 16:
            sample = [str(value) for value in _sample_of(expected)]
            theirs = _as_on_base(_digest("reference", cell, inputs, place), sample)
            if theirs != sample:
                against_base = _Deviation(limits.floor)
                against_base.add_numbers(_sample_of(actual), [complex(value) for value in theirs])
                share = max(_shares_of_limits(against_base, limits))[0]
                if share > 2 or len(theirs) != len(sample):  # a sample's error is only an estimate
                    findings.append((max(share, 2), f"{name}it differs from base's reference"))
    share, note = max(findings)
    first = all_limits[0]
    return {
        "error": share * first.overall if math.isfinite(share) else None,
        "limit": first.overall,
        "rounding": max(each.rounding / each.overall for each in all_limits) * first.overall,
        "note": note.rstrip(": ") if share > 1 else "",
    }


def _shares_of_limits(deviation: _Deviation, limits: _Limits) -> Iterator[tuple[float, str]]:
    error = deviation.error()
    if math.isinf(error):
        yield error, "NaN or infinity"
    elif error and limits.overall == _EXACT[0]:
        yield math.inf, f"it must be exact, and is off by up to {deviation.worst:g}"
    else:
        yield error / limits.overall, ""
    if limits.element is not None and deviation.element > limits.element:
        note = f"an element is off by {deviation.element:.3g} of its value, beyond {limits.element:.3g}"
        yield deviation.element / max(limits.element, _EXACT[0]), note


# Triton: its autotuner's picks, and the kernels that it compiles.


def _source_of(function: Any, seen: set[int]) -> list[str]:
    """Gives what decides a Triton function's code, without comments or its place in the file."""
    while not inspect.isfunction(function):
        function = function.fn
    if id(function) in seen:
        return []
    seen.add(id(function))
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    assert isinstance(definition, ast.FunctionDef)
    body = definition.body[1:] if ast.get_docstring(definition) else definition.body
    parts = [ast.dump(node) for node in (definition.args, *body)]
    names = function.__code__.co_names
    used = [function.__globals__.get(name) for name in names]
    for module in [each for each in used if inspect.ismodule(each)]:
        used += [] if module.__name__.startswith("triton") else [vars(module).get(name) for name in names]
    for value in used:
        if type(value).__name__ in ("JITFunction", "InterpretedFunction"):
            parts += _source_of(value, seen)
        elif isinstance(value, numbers.Number) or type(value).__name__ == "constexpr":
            parts.append(repr(value))
    return parts


class _Picks(dict[Any, Any]):
    """Stands in for an autotuner's cache, since each process would pick anew, and by luck.

    An unchanged kernel gets base's pick. A changed one is tuned once.
    """

    def __init__(self, tuner: Any, picked: dict[str, str]) -> None:
        super().__init__()
        self._tuner, self._picked = tuner, picked
        configs = [str(config) for config in tuner.configs]
        self._identity = _digest(_source_of(tuner, set()), configs, _library("triton").__version__)

    def __contains__(self, key: object) -> bool:
        name = _digest("pick", self._identity, key)
        pick = _from_base.read(name) or _lasting.read(name)
        config = next((each for each in self._tuner.configs if str(each) == pick), None)
        if config is not None:
            self[key] = config
        return config is not None

    def __setitem__(self, key: Any, config: Any) -> None:
        super().__setitem__(key, config)
        for notes in (_lasting, _from_base) if _IS_BASE else (_lasting,):
            notes.write(_digest("pick", self._identity, key), str(config))
        shown = re.sub(r", (num_ctas: 1|\w+: None)\b", "", str(config))
        self._picked[f"the autotuner's pick for {self._tuner.base_fn.__name__}"] = shown


@contextlib.contextmanager
def _wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))
    try:
        yield
    finally:
        setattr(owner, name, original)


class _TritonWatch:
    """Watches Triton while a cell is prepared, and is gone before any timing."""

    def __init__(self) -> None:
        self.picked: dict[str, str] = {}
        self._files: dict[str, str] = {}  # of the compiled kernels, by their hashes
        self._tuners: dict[Any, _Picks] = {}
        self._trials = 0  # of the autotuner, under way

    @contextlib.contextmanager
    def watching(self, cell: str) -> Iterator[None]:
        triton = _library("triton")
        with contextlib.ExitStack() as stack:
            if hasattr(triton, "compiler"):
                stack.enter_context(_wrapped(triton.runtime.Autotuner, "run", self._tune))
                stack.enter_context(_wrapped(triton.runtime.Autotuner, "_bench", self._try_config))
                stack.enter_context(_wrapped(triton.runtime.JITFunction, "run", self._launch))
                stack.enter_context(_wrapped(triton.compiler.CompiledKernel, "__init__", self._load))
                stack.callback(self._leave_tuners)
            yield
        if self._files and os.environ.get("KERNELDELTA_JOURNAL"):
            with Path(os.environ["KERNELDELTA_JOURNAL"]).open("a") as journal:
                journal.write(json.dumps({"cell": cell, "kernels": list(self._files.values())}) + "\n")

    def _tune(self, run: Any, tuner: Any, *args: Any, **kwargs: Any) -> Any:
        if tuner not in self._tuners:
            self._tuners[tuner] = _Picks(tuner, self.picked)
            self._tuners[tuner].update(tuner.cache)
            tuner.cache = self._tuners[tuner]
        return run(tuner, *args, **kwargs)

    def _leave_tuners(self) -> None:
        for tuner, picks in self._tuners.items():
            tuner.cache = dict(picks)

    def _try_config(self, bench: Any, *args: Any, **kwargs: Any) -> Any:
        self._trials += 1
        try:
            return bench(*args, **kwargs)
        finally:
            self._trials -= 1

    def _load(self, initialise: Any, compiled: Any, source: Any, files: Any, *rest: Any) -> None:
        initialise(compiled, source, files, *rest)
        binaries = [path for name, path in files.items() if name.endswith((".hsaco", ".cubin"))]
        compiled.kdprobe_file = str(binaries[0]) if binaries else ""
        self._note(compiled)

    def _launch(self, run: Any, *args: Any, **kwargs: Any) -> Any:
        compiled = run(*args, **kwargs)
        self._note(compiled)
        return compiled

    def _note(self, compiled: Any) -> None:
        if getattr(compiled, "kdprobe_file", "") and not self._trials:
            self._files[compiled.hash] = compiled.kdprobe_file


# Timing a cell.

_MOST_COPIES = 64
_GRAPH_NS = 0.5e6  # of the executions in one graph
_HEAD_START_CYCLES = 300_000  # for which the device spins, so that it never waits for the host


def _gpu() -> Any:
    """Gives torch.cuda, which is HIP too, once it is in use."""
    torch = _library("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def _synchronize() -> None:
    if _gpu():
        _gpu().synchronize()


def _rotation_bytes(on_gpu: bool) -> int:
    """How much must be read before anything comes round again, for no cache to help."""
    if os.environ.get("KERNELDELTA_ROTATE_MB"):
        return int(os.environ["KERNELDELTA_ROTATE_MB"]) << 20
    if not on_gpu:
        return 64 << 20
    second_level = getattr(_gpu().get_device_properties(_gpu().current_device()), "L2_cache_size", 0)
    # AMD's Infinity Cache lies beyond the second level.
    return 512 << 20 if _library("torch").version.hip or not second_level else 4 * second_level


class _Copy:
    """A kernel with inputs of its own."""

    def __init__(self, kernel: Kernel) -> None:
        if not isinstance(kernel, Kernel):
            raise TypeError(f"a function under @kdprobe.op must return a kdprobe.Kernel, not {kernel!r:.50}")
        self.kernel = kernel
        self.arrays = _arrays_in([kernel.run, kernel.inputs, kernel.outputs])
        self.overwritten: list[tuple[Any, Any]] = []  # each with what it held at first
        self.result_form = ""

    def execute_first(self) -> None:
        before = [_copy_of(each) for each in self.arrays]
        self.result_form = _form_of(self.kernel.run())
        _synchronize()
        self.overwritten = [pair for pair in zip(self.arrays, before) if _has_changed(*pair)]
        self.restore()

    def restore(self) -> None:
        for value, before in self.overwritten:
            _put_back(value, before)

    def adds_nothing_to(self, other: _Copy) -> bool:
        """Whether it has the other's own inputs, or one that the other overwrites."""
        own = {_address(each) for each in self.arrays}
        is_alike = own <= {_address(each) for each in other.arrays}
        return is_alike or any(_address(each) in own for each, _ in other.overwritten)


class _Cell:
    """A prepared cell. Its steps take turns, each on other copies of the inputs."""

    def __init__(self, make: Callable[[], Kernel], name: str, on_device: bool) -> None:
        self._name = name
        self._copies = [_Copy(make())]
        first = self._copies[0]
        first.execute_first()
        self.kernel = first.kernel
        self.details = {str(key): str(value) for key, value in self.kernel.details.items()}
        self.uses_gpu = any(_is_tensor(each) and each.is_cuda for each in first.arrays)
        self._add_copies(make)
        if first.overwritten:
            self.details["arrays that it overwrites"] = str(len(first.overwritten))
        if first.result_form:
            self.details["result"] = first.result_form[:200]
        self.batch = 1
        self._steps: list[Callable[[], Any]] = [copy.kernel.run for copy in self._copies]
        self._next = 0
        self._on_device = on_device and bool(_gpu())
        self._captured_result: list[Any] = []
        if self._on_device:
            self._capture_if_possible()

    def _add_copies(self, make: Callable[[], Kernel]) -> None:
        first = self._copies[0]
        size, enough = sum(map(_size_in_bytes, first.arrays)), _rotation_bytes(self.uses_gpu)
        wanted = math.ceil(enough / size) if size and self.kernel.cold else 1
        if wanted > _MOST_COPIES:  # small inputs are warm in a model too
            # One restoring for each execution would cost a GPU more than the kernel does.
            wanted = _MOST_COPIES if self.uses_gpu and first.overwritten else 1
        while len(self._copies) < wanted:
            copy = _Copy(make())
            if copy.adds_nothing_to(first):
                break
            if first.overwritten:
                copy.execute_first()
            self._copies.append(copy)
        if size:
            self.details["cache"] = "cold" if size * len(self._copies) >= enough else "warm"

    def _capture_if_possible(self) -> None:
        name = f"not-captured-{_digest(self._name)}"
        reason = _from_base.read(name) or self._why_it_cannot_be_captured() or self._capture()
        if reason:
            self.details |= {"note": f"Timed as eager calls on both arms: {reason}", "not captured": name}
            if _IS_BASE:
                _from_base.write(name, reason)

    def _why_it_cannot_be_captured(self) -> str:
        """Finds the commonest reason without a capture, since one that fails leaves a mess."""
        _gpu().set_sync_debug_mode("error")
        try:
            self.kernel.run()
        except RuntimeError:
            return f"{'base' if _IS_BASE else 'head'} waits for the device, which no graph can"
        finally:
            _gpu().set_sync_debug_mode("default")
        return ""

    def _capture(self) -> str:
        """Puts graphs in place of the steps. Gives the reason if that fails."""
        gpu, copies = _gpu(), self._copies
        each_ns = min(self.time(1) for _ in range(3))
        size = 2 ** max(min(int(math.log2(_GRAPH_NS / max(each_ns, 1))), 6), 0)
        if copies[0].overwritten:
            size = min(size, 2 ** int(math.log2(len(copies))))
            del copies[len(copies) // size * size :]
        stream, pool, graphs = gpu.current_stream(), gpu.graph_pool_handle(), []
        self._restore()
        try:
            for start in range(0, len(copies), size):
                graphs.append(gpu.CUDAGraph())
                with gpu.graph(graphs[-1], pool=pool):
                    for place in range(start, start + size):
                        result = copies[place % len(copies)].kernel.run()
                        self._captured_result = self._captured_result or [result]
                        del result
        except RuntimeError as error:
            traceback.print_exc()
            self._captured_result = []
            gpu.set_stream(stream)
            with gpu.graph(gpu.CUDAGraph()):  # takes the random generator out of its capturing state
                pass
            first_line = str(error.__context__ or error).partition("\n")[0][:150]
            return f"no graph could be captured on {'base' if _IS_BASE else 'head'} ({first_line})"
        self._steps, self.batch, self._next = [graph.replay for graph in graphs], size, 0
        return ""

    def _restore(self) -> None:
        for copy in self._copies:
            copy.restore()

    def time(self, executions: int) -> float:
        """Gives nanoseconds. Inputs that are overwritten are put back before each round, untimed."""
        left = calls = math.ceil(executions / self.batch)
        ns = 0.0
        while left:
            count = left
            if self._copies[0].overwritten:
                count = min(left, len(self._steps) - self._next)
                if self._next == 0:
                    self._restore()
            ns += (self._by_events if self._on_device else self._by_clock)(count)
            self._next = (self._next + count) % len(self._steps)
            left -= count
        return ns * executions / (calls * self.batch)

    def _take_steps(self, count: int) -> None:
        steps, length = self._steps, len(self._steps)
        for place in range(self._next, self._next + count):
            steps[place % length]()

    def _by_clock(self, count: int) -> float:
        _synchronize()
        start = time.perf_counter_ns()
        self._take_steps(count)
        _synchronize()
        return time.perf_counter_ns() - start

    def _by_events(self, count: int) -> float:
        gpu = _gpu()
        start, end = gpu.Event(enable_timing=True), gpu.Event(enable_timing=True)
        if not _IS_TRACED:
            gpu._sleep(_HEAD_START_CYCLES)
        start.record()
        self._take_steps(count)
        if not self._captured_result:
            gpu.synchronize()  # an eager call may use other streams
        end.record()
        gpu.synchronize()
        return float(start.elapsed_time(end)) * 1e6

    def computes_on_one_thread(self) -> bool:
        clocks = time.perf_counter, time.process_time, time.thread_time
        before = [clock() for clock in clocks]
        self.time(self.batch)
        wall, process, own = (clock() - start for clock, start in zip(clocks, before))
        return own > 0.9 * process and own > 0.5 * wall

    def weigh(self) -> int | None:
        """Gives the bytes of the inputs, and of the peak of one execution, where torch counts them."""
        if not self.uses_gpu:
            return None
        gpu, first = _gpu(), self._copies[0]
        first.restore()
        gpu.reset_peak_memory_stats()
        before = gpu.memory_allocated()
        first.kernel.run()
        self._next = 0
        return int(gpu.max_memory_allocated() - before + sum(map(_size_in_bytes, first.arrays)))

    def check(self) -> dict[str, Any]:
        if self.kernel.reference is None:
            raise Unsupported("no reference")
        first = self._copies[0]
        self._next = 0
        first.restore()
        outputs = {id(each) for each in self.kernel.outputs}
        samples = [_sample_of(each, 50) for each in first.arrays if id(each) not in outputs]
        expected = _detached(self.kernel.reference(), first)
        actual = self._execute_on_poison()
        if actual is None:
            written = list(self.kernel.outputs) or [value for value, _ in first.overwritten]
            actual = written[0] if len(written) == 1 else written or None
        try:
            with _library("numpy").errstate(all="ignore") if _library("numpy") else contextlib.nullcontext():
                inputs = _digest(samples) if samples else ""
                self._require_written_outputs(inputs)
                return _judge(list(_pairs(actual, expected)), self.kernel, self._name, inputs)
        except _Mismatch as mismatch:
            return {"error": None, "limit": 0, "note": str(mismatch)}

    def _require_written_outputs(self, inputs: str) -> None:
        """The reference may not cover them, so base shows how much of each must be written."""
        own = [_count_poisoned(output) for output in self.kernel.outputs]
        of_base = _as_on_base(_digest("unwritten", self._name, inputs, len(own)), own) if own else []
        for place, (left, allowed) in enumerate(zip(own, of_base)):
            if left > allowed * 1.1:  # a right value may equal the poison
                raise _Mismatch(
                    f"output {place + 1}: {left} elements are unwritten or NaN, and on base {allowed}"
                )

    def _execute_on_poison(self) -> Any:
        """Runs the first step as it was timed. An allocator hands out the memory of earlier results again."""
        first = self._copies[0]
        if self._captured_result:
            stale = _arrays_in(self._captured_result)
        else:
            results = [_arrays_in(first.kernel.run()) for _ in range(2)]
            kept = {_address(each) for each in results[0]} & {_address(each) for each in results[1]}
            stale = [each for arrays in results for each in arrays if _address(each) not in kept]
            del results
        inputs = {_address(each) for each in first.arrays}
        while stale:
            if _address(stale[-1]) not in inputs:
                _poison(stale[-1])
            stale.pop()
        self._restore()
        for output in self.kernel.outputs:
            _poison(output)
        result = self._steps[0]()
        _synchronize()
        return self._captured_result[0] if self._captured_result else result


def _detached(value: Any, copy: _Copy) -> Any:
    """Copies a reference's result if it lies in the inputs, which are about to change."""
    if isinstance(value, dict):
        return {key: _detached(part, copy) for key, part in value.items()}
    if isinstance(value, (list, tuple)):
        return [_detached(part, copy) for part in value]
    is_array = _is_tensor(value) or _is_ndarray(value)
    return _copy_of(value) if is_array and _address(value) in map(_address, copy.arrays) else value


# The protocol.


class _Server:
    def __init__(self) -> None:
        self._cell: _Cell | None = None
        self._cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
        self._gpu_name = _open_gpu()

    def greeting(self) -> dict[str, Any]:
        requests = ["weigh", "core"] if self._gpu_name else ["weigh"]
        return {
            "protocol": 1,
            "device": self._gpu_name or "CPU",
            "requests": requests,
            "details": _versions(),
        }

    def answer(self, request: str, words: Sequence[str]) -> dict[str, Any]:
        if request in ("prepare", "weigh"):
            return self._prepare(words, weighs=request == "weigh")
        if request == "core":
            self._keep_to(None if words[0] == "any" else int(words[0]))
            return {"ok": True}
        if request not in ("time", "check"):
            raise Unsupported(f"unknown request {request}")
        if self._cell is None:
            raise Failed("no cell is prepared")
        if request == "time":
            return {"ns": round(self._cell.time(int(words[0])))}
        self._keep_to(None)
        return self._cell.check()

    def forget_cell(self) -> None:
        self._cell = None
        gc.collect()
        if _gpu():
            _gpu().empty_cache()

    def _prepare(self, words: Sequence[str], weighs: bool) -> dict[str, Any]:
        self._keep_to(None)
        self.forget_cell()  # first, so that two cells never need memory at once
        if words[0] not in _makers:
            raise Unsupported(f"the probe has no {words[0]}; it has {', '.join(_makers) or 'no operation'}")
        texts = dict(word.split("=", 1) for word in words[1:])
        on_device = texts.pop("timing", "") == "device"
        name = " ".join([words[0], *(f"{key}={value}" for key, value in sorted(texts.items()))])
        params = {key: _value_of(text) for key, text in texts.items()}

        def make() -> Kernel:
            _seed(int(_digest(name)[:8], 16))
            return _makers[words[0]](**params)

        had_triton, triton = bool(_library("triton")), _TritonWatch()
        with triton.watching(name):
            cell = self._cell = _Cell(make, name, on_device)
        if _library("triton") and not had_triton:  # it was imported just now, unwatched
            del cell
            return self._prepare(words, weighs)
        if not _gpu() and self._cores and cell.computes_on_one_thread():
            self._keep_to(self._cores[:2][-1])  # cores differ in speed, and the first serves most interrupts
        return {
            "ok": True,
            "batch": cell.batch,
            "flops": float(cell.kernel.flops),
            "bytes": float(cell.kernel.bytes),
            "details": dict(list((cell.details | triton.picked).items())[:32]),
            "memory_bytes": cell.weigh() if weighs else None,
        }

    def _keep_to(self, core: int | None) -> None:
        if self._cores:
            os.sched_setaffinity(0, [core] if core in self._cores else self._cores)


def _value_of(text: str) -> bool | int | float | str:
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    is_a_fraction = re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", text) and repr(float(text)) == text
    return float(text) if is_a_fraction else text


def _open_gpu() -> str:
    """Selects the card that the runner's `device` names by its last digits. Gives its name, or nothing."""
    torch, device = _library("torch"), os.environ.get("KERNELDELTA_DEVICE", "")
    is_cpu = "cpu" in (device.lower(), os.environ.get("KERNELDELTA_ARCH"))
    if is_cpu or not torch or not torch.cuda.is_available():
        return ""
    index = re.search(r"\d+$", device)
    torch.cuda.set_device(int(index[0]) if index else 0)
    return str(torch.cuda.get_device_name())


def _versions() -> dict[str, str]:
    versions = {"Python": platform.python_version()}
    for name in ("numpy", "torch", "triton"):
        if hasattr(_library(name), "__version__"):
            versions[name] = str(_library(name).__version__)
    for name, attribute in (("HIP", "hip"), ("CUDA", "cuda")) if _library("torch") else ():
        if getattr(_library("torch").version, attribute, None):
            versions[f"torch's {name}"] = getattr(_library("torch").version, attribute)
    return versions


def _seed(seed: int) -> None:
    random.seed(seed)
    if _library("numpy"):
        _library("numpy").random.seed(seed)
    if _library("torch"):
        _library("torch").manual_seed(seed)


def _reply(fields: dict[str, Any]) -> None:
    sys.stdout.flush()
    os.write(1, f"\n@kd {json.dumps(fields)}\n".encode())  # the newline ends what a kernel printed


def serve() -> None:
    """Answers requests until the input ends. Any other exception of a kernel is a crash, as in C++."""
    server = _Server()
    gc.freeze()  # or each full collection would walk all of torch's objects
    _reply(server.greeting())
    for line in sys.stdin:
        request, *words = line.split() or [""]
        try:
            _reply(server.answer(request, words))
            continue
        except Unsupported as why:
            _reply({"unsupported": str(why) or "unsupported"})
            continue
        except Exception as error:
            is_short = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
            if not (is_short or isinstance(error, Failed)):
                raise
            reason = "out of memory" if is_short else str(error) or "failed"
        server.forget_cell()
        _reply({"failed": reason})
