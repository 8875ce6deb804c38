from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def init(
    folder: Annotated[Path, Argument(help="The repository's top folder.")] = Path(),
    action: Annotated[
        str | None,
        Option(
            metavar="OWNER/REPO@REF",
            help="The copy of kerneldelta that the workflows run. [default: as installed]",
        ),
    ] = None,
    arch: Annotated[
        list[str] | None,
        Option(
            "--arch",
            metavar="NAME",
            help="A runner's, such as gfx1151. Repeatable. [default: this machine's]",
        ),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace workflows that exist. The config is always kept.")
    ] = False,
    nightly: Annotated[
        bool, Option("--nightly/--no-nightly", help="Whether to write the nightly workflows.")
    ] = True,
) -> None:
    """Write kerneldelta.toml and the GitHub workflows."""
    from ...errors import InputError
    from ...github import scaffold

    if not folder.is_dir():
        raise InputError(f"no folder {folder}")
    action = action or scaffold.installed_action()
    pinned = False
    for path, text in scaffold.contents(folder, action, arch or [], nightly).items():
        is_workflow = path.suffix == ".yml"
        written = scaffold.write(folder / path, text, overwrite=force and is_workflow)
        pinned |= written and is_workflow
        print(
            f"Wrote {path}"
            if written
            else f"Kept {path}, which exists{'; --force replaces it' * is_workflow}"
        )
        if arch and not written and not is_workflow:
            for advice in scaffold.advice_on_kept_config(folder / path, arch):
                print(advice)
    if pinned and action == scaffold.UNKNOWN_ACTION:
        print(f"The workflows name {action}. Run this again with --force --action OWNER/kerneldelta@COMMIT")
    if not (folder / ".git").exists():
        print(f"GitHub reads workflows only at the top of a repository, and {folder.resolve()} is not one")
    print(
        "Next: follow the comments in kerneldelta.toml, try `kerneldelta run`, commit these files to the "
        "default branch, and add a runner"
    )
