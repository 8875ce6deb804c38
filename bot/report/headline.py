"""The first lines of a report, which answer "must I act?"."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ..judge.boards import distinct_suites
from ..judge.coverage import unmeasured_code
from ..judge.lean import Lean, lean_of
from ..judge.results import CellResult, CheckResult, Judgement, RunnerResult, Verdict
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
_FAULT_WORDS = {
    "fail": "wrong",
    "crash": "crashes",
    "timeout": "hangs",
    "unchecked": "no check",
    "refused": "out of memory",
}
_CHECKED = ("pass", *FAULTS)
_HEADLINE_LENGTH = 140
_MAX_DIFFERENCES = 12


@dataclass(frozen=True)
class Headline:
    mark: str
    words: str


def fault_word(check: CheckResult) -> str:
    return _FAULT_WORDS.get(check.head, "unsupported")


def title(judgement: Judgement) -> str:
    found = headline(judgement)
    return f"{found.mark} {found.words}"


def headline(judgement: Judgement) -> Headline:
    verdict = judgement.verdict
    if verdict == "same" and judgement.is_inspection:
        return Headline("🔎", _inspected(judgement))
    if verdict == "same":
        words = _same(judgement)
    elif verdict == "broken":
        words = _broken(judgement)
    elif verdict == "unmeasured":
        words = f"Unmeasured: {_first_problem(judgement)}"
    elif verdict == "inconclusive":
        words = _inconclusive(judgement)
    else:
        words = _moved(judgement)
    return Headline(MARKS[verdict], figures.shortened(words, _HEADLINE_LENGTH))


def correctness(judgement: Judgement) -> str:
    """Says how many results were checked, and how many were right."""
    checks = _checks(judgement)
    checked = sum(check.base in _CHECKED or check.head in _CHECKED for check in checks)
    if not checked:
        return "results not checked" if checks else ""
    right_on_base = sum(check.base == "pass" for check in checks)
    right_on_head = sum(check.head == "pass" for check in checks)
    caveats = _unchecked(judgement)
    if right_on_base == checked and right_on_head == checked:
        return f"results correct ({checked}/{checked} on both arms{caveats})"
    if any(check.status in ("broken", "shared", "undecided") for check in checks):
        return f"checks passed: {right_on_base}/{checked} on base, {right_on_head}/{checked} on head{caveats}"
    missing = sum(check.base == "pass" and check.head == "absent" for check in checks)
    if missing:
        caveats += f", {missing:,} missing"
    return f"results correct on head ({right_on_head}/{right_on_head}{caveats})"


def context(judgement: Judgement) -> Iterator[str]:
    """Says where it ran, how the arms were set up differently, and whether a second board agrees."""
    if len(judgement.runners) == 1 and judgement.runners[0].tested:
        yield _device(judgement.runners[0])
    differing: dict[str, tuple[str, str]] = {}
    for suite in judgement.suites:
        if suite.processes:
            differing |= differences(suite.processes.base.details, suite.processes.head.details)
    for key, (base, head) in list(differing.items())[:_MAX_DIFFERENCES]:
        yield f"{key} differs: {base[:100]} → {head[:100]}"
    for agreement in judgement.agreements:
        if agreement.disputed:
            yield f"{agreement.arch}: the boards dispute {figures.counted(len(agreement.disputed), 'shape')}"
        elif agreement.reproduced:
            yield f"{agreement.arch}: reproduced on a second board"
    absent = [runner.name for runner in judgement.runners if not runner.tested]
    if absent:
        yield f"not tested: {', '.join(absent)}"


def _device(runner: RunnerResult) -> str:
    devices = [suite.processes.head.device for suite in runner.suites if suite.processes]
    device = devices[0] if devices else ""
    facts = []
    if runner.planned.arch not in device.lower():
        facts.append(runner.planned.arch)
    if device:
        facts.append(device)
    rocm = runner.parts[0].machine.toolchain.get("ROCm")
    if rocm:
        facts.append(f"ROCm {rocm}")
    return ", ".join(facts)


def _unchecked(judgement: Judgement) -> str:
    # A suite that times nothing and checks nothing only asks what is supported.
    timing = [suite for suite in distinct_suites(judgement.runners) if suite.cells or suite.sweeps]
    count = sum(check.status == "unchecked" for suite in timing for check in suite.checks)
    return f", {count:,} not checked" if count else ""


def _checks(judgement: Judgement) -> list[CheckResult]:
    return [check for suite in distinct_suites(judgement.runners) for check in suite.checks]


def _unmuted_cells(judgement: Judgement) -> list[CellResult]:
    suites = distinct_suites(judgement.runners)
    return [result for suite in suites for result in suite.cells if not result.muted]


def _first_problem(judgement: Judgement) -> str:
    """Sums up the first problem that accounts for the verdict."""
    for runner in judgement.runners:
        problems = [problem for problem in runner.problems if problem.effect == judgement.verdict]
        if problems and runner.verdict == judgement.verdict:
            words = problems[0].summary or problems[0].message
            if problems[0].suite:
                words += f" in {problems[0].suite}"
            if len(judgement.runners) > 1:
                words += f" on {runner.name}"
            return words
    return "no runner gave a result"


def _inspected(judgement: Judgement) -> str:
    changes = judgement.runners[0].code
    differing = sum(arch.differing for arch in changes.architectures) if changes else 0
    if differing:
        return f"Inspected: changes in {figures.counted(differing, 'GPU kernel')}; nothing was timed"
    return "Inspected; nothing was timed"


def _broken(judgement: Judgement) -> str:
    checks = _checks(judgement)
    faults = Counter(fault_word(check) for check in checks if check.status == "broken" and not check.muted)
    if not faults:
        return f"Broken: {_first_problem(judgement)}"
    kinds = ", ".join(f"{word}: {count:,}" for word, count in faults.most_common())
    supported = sum(check.base != "unsupported" or check.head != "unsupported" for check in checks)
    return f"Broken: head fails {faults.total():,} of {figures.counted(supported, 'shape')} ({kinds})"


def _inconclusive(judgement: Judgement) -> str:
    results = _unmuted_cells(judgement)
    worrying = sum(result.change.worrying for result in results)
    with_unrun_code = [runner for runner in judgement.runners if any(unmeasured_code(runner.coverage))]
    if worrying and not with_unrun_code:
        return f"Inconclusive: {worrying:,} of {figures.counted(len(results), 'shape')} could be slower"
    runner = next(each for each in (*with_unrun_code, *judgement.runners) if each.verdict == "inconclusive")
    where = f" on {runner.name}" if len(judgement.runners) > 1 else ""
    return f"Inconclusive: {runner.doubts[0]}{where}"


def _moved(judgement: Judgement) -> str:
    """Words `slower` or `faster`: by its cells, or by a suite's mean where no single cell moved."""
    verdict = judgement.verdict
    results = _unmuted_cells(judgement)
    moved = [result.change.faster_pct or 0 for result in results if result.change.verdict == verdict]
    if moved:
        most = figures.size_of(max(moved, key=figures.factor))
        size = f"up to {most}" if len(moved) > 1 else f"by {most}"
        return f"{verdict.title()}: {len(moved):,} of {figures.counted(len(results), 'shape')}, {size}"
    means = [(suite.name, suite.mean) for suite in judgement.suites if suite.mean]
    name, mean = next((name, mean) for name, mean in means if mean.verdict == verdict)
    return f"{verdict.title()}: {name} by {figures.size_of(mean.faster_pct or 0)} on average"


def _leaning(lean: Lean) -> str:
    if lean.gains > lean.losses:
        words = f"Leaning faster: {lean.gains:,} of {lean.cells:,} shapes gain"
    else:
        words = f"Leaning slower: {lean.losses:,} of {lean.cells:,} shapes lose"
    return f"{words}; {figures.signed(lean.mean_pct)}% on average, and all within ±{lean.threshold_pct:g}%"


def _same(judgement: Judgement) -> str:
    results = _unmuted_cells(judgement)
    in_full = [result for result in results if not result.change.screened]
    if len(in_full) == len(results):
        return _same_in_full(judgement, results)
    screened = f"{figures.counted(len(results) - len(in_full), 'shape')} with no changed code"
    if in_full:
        return f"{_same_in_full(judgement, in_full)}; {screened} screened"
    return f"Same: no change found by screening {screened}"


def _same_in_full(judgement: Judgement, results: list[CellResult]) -> str:
    shapes = figures.counted(len(results), "shape")
    thresholds = [result.threshold_pct for result in results if result.change.verdict == "same"]
    screened = sum(sweep.screened for suite in distinct_suites(judgement.runners) for sweep in suite.sweeps)
    lean = lean_of(judgement.suites)
    if lean and lean.is_clear:
        return _leaning(lean)
    if thresholds:
        share = "" if len(thresholds) == len(results) else f"{len(thresholds):,} of "
        split = f"; {lean.gains:,} up and {lean.losses:,} down" if lean else ""
        return f"Same: {share}{shapes} within ±{max(thresholds):g}%{split}"
    if results and not screened and all(result.change.verdict == "added" for result in results):
        return f"Same: only head has the {shapes}; nothing was compared"
    if results or screened:
        return f"Same: no change found in {figures.counted(len(results) + screened, 'shape')}"
    if _checks(judgement):
        return "Same: head fails no check that base passes; nothing was timed"
    if any(runner.fixed_build for runner in judgement.runners):
        return "Fixed: head builds where base did not; nothing was timed"
    return "Same: head builds; nothing was timed"
