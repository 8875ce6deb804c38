"""The options that several commands share."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import takewhile
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import InputError


class Format(StrEnum):
    term = "term"
    markdown = "markdown"
    json = "json"
    csv = "csv"
    html = "html"


Repo = Annotated[str, Option("--repo", metavar="PATH|URL|OWNER/NAME", help="The repository.")]
Config = Annotated[str, Option("--config", metavar="FILE|PRESET", help="What to build and measure.")]
RunnerName = Annotated[
    str | None, Option("--runner", metavar="NAME", help="The config's entry for this machine.")
]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="Gets run.json and report.md.")]
OutputFormat = Annotated[Format, Option("--format", help="Of the report on stdout.")]
Threshold = Annotated[
    str | None, Option("--threshold", metavar="PCT", help="The smallest change that counts, in percent.")
]
Suites = Annotated[list[str] | None, Option("--suite", metavar="NAME", help="Only this suite. Repeatable.")]
GridOverrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=A,B", help="Replaces an axis of the grids. Repeatable.")
]
Budget = Annotated[
    str | None, Option("--budget", metavar="TIME", help="Stop measuring after this long, such as 90s or 10m.")
]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="FILE|NAME", help="A GGUF file or a Hugging Face name. Repeatable."),
]
Base = Annotated[str | None, Option("--base", metavar="REV", help="[default: HEAD]")]
PullRequest = Annotated[
    int | None, Option("--pr", metavar="N", min=1, help="A pull request, against its merge-base.")
]
BuiltTree = Annotated[Path | None, Option(metavar="DIR", help="A tree that is already built.")]
BaseVariables = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="For base's probes alone.")]
HeadVariables = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="For head's probes alone.")]
BaseBuildVariables = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="For base's build alone.")]
HeadBuildVariables = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="For head's build alone.")]
Controls = Annotated[
    list[str] | None, Option(metavar="KEY=A,B", help="Marks cells that should not move. Repeatable.")
]
OnlyMoved = Annotated[
    Path | None, Option(metavar="RUN", help="Only the cells that moved or broke in a stored run.")
]
Shard = Annotated[str | None, Option(metavar="I/N", help="This machine's share of the cells.")]
Full = Annotated[bool, Option("--full", help="Measure in full even what runs no changed code.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="List the suites, cells and expected time, and build nothing.")
]
Sandbox = Annotated[bool, Option("--sandbox", help="Treat the code as untrusted.")]


def refuse_empty_values(words: Sequence[str]) -> None:
    """Refuses the empty word of an unset shell variable, which would pass for the default or for `.`."""
    advice = "is a shell variable not set?"
    previous = ""
    for word in takewhile(lambda word: word != "--", words):  # another program's words follow that
        option, equals, value = word.partition("=")
        if option.startswith("--") and equals and not value.strip():
            raise InputError(f"{option} is empty; {advice}")
        if not word.strip():
            is_value = previous.startswith("--") and "=" not in previous
            raise InputError(f"{previous if is_value else 'an argument'} is empty; {advice}")
        previous = word
