from pathlib import Path
from typing import Annotated

from typer import Option

from ... import DEFAULT_HISTORY


def site(
    history: Annotated[Path, Option("--history", metavar="DIR", help="The history.")] = Path(DEFAULT_HISTORY),
    out: Annotated[Path, Option("--out", metavar="DIR", help="Gets the site.")] = Path("kerneldelta-site"),
) -> None:
    """Write the history as a static dashboard."""
    from ... import progress
    from ...history.timeline import read_history
    from ...site.folder import write_site
    from ..results import output_folder

    known = read_history(history)
    page = write_site(known, history, output_folder(out))
    for message in known.damaged:
        progress.for_stderr().say(f"Left out {message}")
    print(page)
