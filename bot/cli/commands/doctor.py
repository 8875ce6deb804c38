from enum import StrEnum
from typing import Annotated

from typer import Exit, Option

from .. import options


class _Format(StrEnum):
    term = "term"
    markdown = "markdown"
    json = "json"


def doctor(
    config: Annotated[
        str | None,
        Option("--config", metavar="FILE|PRESET", help="[default: kerneldelta.toml, if there is one]"),
    ] = None,
    runner: options.RunnerName = None,
    quick: Annotated[bool, Option("--quick", help="Do not measure the noise floor.")] = False,
    full: Annotated[
        bool, Option("--full", help="Also run the demo, in and out of the sandbox, and inspect it.")
    ] = False,
    github: Annotated[
        str | None,
        Option(
            metavar="OWNER/NAME",
            help="Check that repository's set-up instead, with GH_TOKEN. Changes nothing.",
        ),
    ] = None,
    out: options.Out = None,
    output_format: Annotated[
        _Format | None, Option("--format", help="[default: term; markdown with --full]")
    ] = None,
) -> None:
    """Say whether this machine is fit to be a runner, and how to fix it. Exits 3 if it is not."""
    from ... import progress
    from ...doctor.checkup import Checkup
    from ...doctor.findings import Finding, is_fit
    from ...doctor.output import render
    from ...errors import EXIT_BY_VERDICT, InputError
    from ...report.output import REPORT_FILE
    from ..results import emit, fresh_output_folder

    if github:
        if runner or quick or full or out:
            raise InputError("--github goes only with --config and --format")
        from ...github.setup.checkup import examine

        found = examine(github, config)
        emit(render(found, github, output_format or "term", "repository"))
        raise Exit(0 if is_fit(found) else EXIT_BY_VERDICT["unmeasured"])
    if quick and full:
        raise InputError("give --quick or --full, not both")
    checkup = Checkup.of(config, runner, progress.for_stderr())
    folder = fresh_output_folder(out) if out else None
    findings = list(checkup.examine())
    if full or (is_fit(findings) and not quick):
        folder = folder or fresh_output_folder(None)
        findings += checkup.measure(folder, full)
    elif not quick:
        findings.append(Finding("measurements", "skipped", "fix the problems above first"))
    emit(render(findings, checkup.runner.name, output_format or ("markdown" if full else "term")))
    if folder:
        (folder / REPORT_FILE).write_text(render(findings, checkup.runner.name, "markdown"), encoding="utf-8")
    raise Exit(0 if is_fit(findings) else EXIT_BY_VERDICT["unmeasured"])
