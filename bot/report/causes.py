"""A line for each cause of the cells that moved."""

from ..binaries.names import family_of
from ..judge.causes import Cause, find_causes
from ..judge.results import RunnerResult
from ..record import Run
from ..record.code_changes import Resources
from ..record.traces import KernelLaunch
from .code_summary import cut, register_and_wave, short_name
from .figures import counted, first_few

_MOST_LINES = 6
_PLAIN_ENDINGS = {
    "same code": "the same code throughout: suspect the build or the machine",
    "hidden": "no changed function; what differs is data, settings, or code that a trace cannot follow",
}


def cause_lines(runner: RunnerResult, run: Run) -> list[str]:
    """Gives plain text; nothing where no cell that moved was traced."""
    causes = find_causes(runner, same_settings=run.base.environment == run.head.environment)
    if all(cause.kind == "untraced" for cause in causes):
        return []
    lines = [_line(cause, runner) for cause in causes[:_MOST_LINES]]
    rest = sum(len(cause.cells) for cause in causes[_MOST_LINES:])
    return [*lines, f"{counted(rest, 'more shape')} moved for other causes"] if rest else lines


def _line(cause: Cause, runner: RunnerResult) -> str:
    shapes = counted(len(cause.cells), f"{cause.verdict} shape")
    run, launch = ("run", "launch") if cause.cells[1:] else ("runs", "launches")
    if cause.kind == "untraced":
        return f"{shapes}: not traced"
    if cause.kind == "other kernels":
        return f"{shapes} {_other_kernels(cause, runner, launch)}"
    if cause.kind == "host code":
        names = dict.fromkeys(map(family_of if cause.of_several_instances else short_name, cause.functions))
        return f"{shapes} {run} changed host code: {first_few([cut(name) for name in names], 3)}"
    if cause.kind == "changed kernel" and cause.head:
        what = f"the code of {_name(cause.head, cause)} changed{_shift(cause, runner)}"
        return f"{shapes} {run} the same kernels; {what}"
    if cause.kind == "other launch" and cause.base and cause.head:
        what = (
            f"{_name(cause.head, cause)} is launched differently, as in {_geometry(cause.base, cause.head)}"
        )
        return f"{shapes} {run} the same kernels; {what}"
    return f"{shapes} {run} {_PLAIN_ENDINGS[cause.kind]}"


def _name(kernel: KernelLaunch, cause: Cause) -> str:
    return cut(family_of(kernel.name)) if cause.of_several_instances else short_name(kernel.name)


def _other_kernels(cause: Cause, runner: RunnerResult, launch: str) -> str:
    if not cause.head:
        return f"no longer {launch} {_name(cause.base, cause)}" if cause.base else ""
    new, figures = _name(cause.head, cause), _figures(cause, runner)
    if not cause.base:
        return f"now also {launch} {new}{figures}"
    old, family = _name(cause.base, cause), family_of(cause.head.name)
    if old == new:
        return f"now {launch} other instances of {new}"
    if old.startswith(f"{family}<"):
        old = old.removeprefix(family)
    return f"now {launch} {new} in place of {old}{figures}"


def _figures(cause: Cause, runner: RunnerResult) -> str:
    """Gives the registers of head's kernel, as the end of a sentence."""
    for tracing in (part.tracing for part in runner.parts if part.tracing):
        resources = tracing.resources.get(cause.head.name) if cause.head else None
        if resources and tracing.architectures and not cause.of_several_instances:
            register, _ = register_and_wave(tracing.architectures[0])
            spills = f", {resources.vgpr_spills:,} spilled" if resources.vgpr_spills else ""
            return f": {counted(resources.vgprs, register)}{spills}"
    return ""


def _shift(cause: Cause, runner: RunnerResult) -> str:
    """Says how the changed kernel's registers differ, if they do."""
    if not (runner.code and cause.head) or cause.of_several_instances:
        return ""
    architectures = {arch for part in runner.parts if part.tracing for arch in part.tracing.architectures}
    for kernel in runner.code.kernels:
        if kernel.name == cause.head.name and kernel.arch in architectures and kernel.base and kernel.head:
            return _register_shift(kernel.base, kernel.head, register_and_wave(kernel.arch)[0])
    return ""


def _register_shift(base: Resources, head: Resources, register: str) -> str:
    pairs = {f"{register}s": (base.vgprs, head.vgprs), "spilled": (base.vgpr_spills, head.vgpr_spills)}
    shifts = [f"{old:,} → {new:,} {noun}" for noun, (old, new) in pairs.items() if old != new]
    return f": {', '.join(shifts)}" if shifts else ""


def _geometry(base: KernelLaunch, head: KernelLaunch) -> str:
    sizes = {"grid": (base.grid, head.grid), "block": (base.block, head.block)}
    texts = {name: ["×".join(map(str, size)) for size in both] for name, both in sizes.items()}
    texts["shared bytes"] = [f"{base.shared_bytes:,}", f"{head.shared_bytes:,}"]
    return ", ".join(f"{name} {old} → {new}" for name, (old, new) in texts.items() if old != new)
