"""The first lines of a report, which answer "must I act?"."""

from collections import Counter
from collections.abc import Iterator

from ..judge.results import CheckResult, Judgement, SuiteResult, Verdict
from ..judge.timing import differences
from ..record import FAULTS
from . import figures

MARKS: dict[Verdict, str] = {
    "broken": "❌",
    "slower": "🔴",
    "unmeasured": "⚪",
    "inconclusive": "🟡",
    "faster": "🟢",
    "same": "✅",
}
_FAULT_WORDS = {"fail": "wrong", "crash": "crashes", "timeout": "hangs", "unchecked": "no check"}
_HEADLINE_LENGTH = 140
_MAX_DIFFERENCES = 12


def fault_word(check: CheckResult) -> str:
    return _FAULT_WORDS.get(check.head, "unsupported")


def title(judgement: Judgement) -> str:
    words = _broken(judgement) if judgement.verdict == "broken" else _not_broken(judgement)
    if judgement.is_inspection and judgement.verdict == "same":
        return _inspection(judgement)
    if len(words) > _HEADLINE_LENGTH:
        words = words[:_HEADLINE_LENGTH] + "…"
    return f"{MARKS[judgement.verdict]} {words}"


def _inspection(judgement: Judgement) -> str:
    changes = judgement.runners[0].code
    differing = sum(arch.differing for arch in changes.architectures) if changes else 0
    return (
        f"🔎 Inspected: changes in {figures.counted(differing, 'GPU kernel')}; nothing was timed"
        if differing
        else "🔎 Inspected; nothing was timed"
    )


def correctness(judgement: Judgement) -> str:
    checks = [check for suite in _suites(judgement) for check in suite.checks]
    statuses = Counter(check.status for check in checks)
    base = sum(check.base == "pass" for check in checks)
    head = sum(check.head == "pass" for check in checks)
    checked = sum(check.base in ("pass", *FAULTS) or check.head in ("pass", *FAULTS) for check in checks)
    if not checked:
        return "results not checked" if checks else ""
    # A suite that times nothing and checks nothing only asks what is supported.
    timing = (suite for suite in _suites(judgement) if suite.cells or suite.sweeps)
    blind = sum(check.status == "unchecked" for suite in timing for check in suite.checks)
    unchecked = f", {blind:,} not checked" if blind else ""
    if base == head == checked:
        return f"results correct ({checked}/{checked} on both arms{unchecked})"
    if not statuses["broken"] and not statuses["shared"]:
        lacking = sum((check.base, check.head) == ("pass", "absent") for check in checks)
        return (
            f"results correct on head ({head}/{head}{unchecked}{f', {lacking:,} missing' if lacking else ''})"
        )
    return f"checks passed: {base}/{checked} on base, {head}/{checked} on head{unchecked}"


def context(judgement: Judgement) -> Iterator[str]:
    """Where it ran, and whether a second board agrees."""
    tested = [runner for runner in judgement.runners if runner.tested]
    if len(judgement.runners) == 1 and tested:
        runner = tested[0]
        devices = [suite.processes.head.device for suite in runner.suites if suite.processes]
        rocm = runner.parts[0].machine.toolchain.get("ROCm")
        device, arch = devices[0] if devices else "", runner.planned.arch
        yield ", ".join(
            filter(None, ["" if arch in device.lower() else arch, device, rocm and f"ROCm {rocm}"])
        )
    processes = [suite.processes for suite in _suites(judgement) if suite.processes]
    differing = dict(
        item for each in processes for item in differences(each.base.details, each.head.details).items()
    )
    for key, (base, head) in list(differing.items())[:_MAX_DIFFERENCES]:
        yield f"{key} differs: {base[:100]} → {head[:100]}"
    for agreement in judgement.agreements:
        if agreement.disputed:
            yield f"{agreement.arch}: the boards dispute {figures.counted(len(agreement.disputed), 'shape')}"
        elif agreement.reproduced:
            yield f"{agreement.arch}: reproduced on a second board"
    if absent := [runner.name for runner in judgement.runners if not runner.tested]:
        yield f"not tested: {', '.join(absent)}"


def _suites(judgement: Judgement) -> list[SuiteResult]:
    return [suite for runner in judgement.runners for suite in runner.suites]


def _first_problem(judgement: Judgement) -> str:
    for runner in judgement.runners:
        for problem in runner.problems:
            if problem.effect == judgement.verdict == runner.verdict:
                where = f" on {runner.name}" if len(judgement.runners) > 1 else ""
                message = problem.message.removeprefix("not tested: ").split(": ")[0].split(". ")[0]
                return message + (f" in {problem.suite}" if problem.suite else "") + where
    return "no runner gave a result"


def _broken(judgement: Judgement) -> str:
    checks = [check for suite in _suites(judgement) for check in suite.checks]
    faults = Counter(fault_word(check) for check in checks if check.status == "broken" and not check.muted)
    if not faults:
        return f"Broken: {_first_problem(judgement)}"
    kinds = ", ".join(f"{word}: {count:,}" for word, count in faults.most_common())
    ran = sum(not check.base == check.head == "unsupported" for check in checks)
    return f"Broken: head fails {faults.total():,} of {figures.counted(ran, 'shape')} ({kinds})"


def _not_broken(judgement: Judgement) -> str:
    verdict = judgement.verdict
    changes = [result.change for suite in _suites(judgement) for result in suite.cells if not result.muted]
    shapes = figures.counted(len(changes), "shape")
    if verdict == "unmeasured":
        return f"Unmeasured: {_first_problem(judgement)}"
    if verdict == "inconclusive":
        return f"Inconclusive: {sum(each.worrying for each in changes):,} of {shapes} could be slower"
    if verdict == "same":
        return _same(judgement)
    if moved := [change.faster_pct or 0 for change in changes if change.verdict == verdict]:
        most = figures.size_of(max(moved, key=figures.factor))
        return f"{verdict.title()}: {len(moved):,} of {shapes}, {'up to' if moved[1:] else 'by'} {most}"
    means = ((suite.name, suite.mean) for suite in _suites(judgement))
    name, mean = next((name, mean) for name, mean in means if mean and mean.verdict == verdict)
    return f"{verdict.title()}: {name} by {figures.size_of(mean.faster_pct or 0)} on average"


def _same(judgement: Judgement) -> str:
    results = [result for suite in _suites(judgement) for result in suite.cells if not result.muted]
    same = [result.threshold_pct for result in results if result.change.verdict == "same"]
    screened = sum(sweep.screened for suite in _suites(judgement) for sweep in suite.sweeps)
    if same:
        share = "" if len(same) == len(results) else f"{len(same):,} of "
        return f"Same: {share}{figures.counted(len(results), 'shape')} within ±{max(same):g}%"
    if results and not screened and all(result.change.verdict == "added" for result in results):
        return f"Same: only head has the {figures.counted(len(results), 'shape')}; nothing was compared"
    if results or screened:
        return f"Same: no change found in {figures.counted(len(results) + screened, 'shape')}"
    if any(suite.checks for suite in _suites(judgement)):
        return "Same: head fails no check that base passes; nothing was timed"
    fixed = any(runner.fixed_build for runner in judgement.runners)
    return f"{'Fixed: head builds where base did not' if fixed else 'Same: head builds'}; nothing was timed"
