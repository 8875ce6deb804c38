from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from .. import options


def inspect(
    base: Annotated[Path, Argument(metavar="BASE", help="A binary, a code object or a build folder.")],
    head: Annotated[Path, Argument(metavar="HEAD", help="The same, of the other revision.")],
    out: options.Out = None,
    output_format: options.OutputFormat = options.Format.term,
) -> None:
    """Compare the GPU kernels and host functions of two builds. Needs no GPU."""
    from ...binaries.inspection import inspect_builds
    from ..results import deliver, output_folder

    folder = out and output_folder(out)
    raise Exit(deliver(inspect_builds(base, head), output_format, folder, save_run=True))
