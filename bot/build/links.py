"""Keeps a checkout's symbolic links out of the user's working tree, which holds head's files."""

import os
from collections.abc import Iterator
from pathlib import Path

from .git import attempt


def links_into(work_tree: Path, checkout: Path) -> dict[Path, Path]:
    """The checkout's links that lead into the working tree, each with its target relative to that tree."""
    targets = {}
    for link in _links(checkout):
        written = link.readlink()
        if Path(os.path.normpath(link.parent / written)).is_relative_to(checkout):
            continue
        # A relative link may leave the tree and come back, so it is read from its place in the original.
        original = work_tree / link.relative_to(checkout)
        target = Path(os.path.normpath(original.parent / written))
        if not target.is_relative_to(work_tree):
            target = Path(os.path.realpath(target))
        if target.is_relative_to(work_tree):
            targets[link] = target.relative_to(work_tree)
    return targets


def redirect_links(work_tree: Path, checkout: Path) -> dict[Path, Path]:
    """Points each such link at the checkout's own copy of its target. Gives the links and their targets."""
    targets = links_into(work_tree, checkout)
    for link, target in targets.items():
        link.unlink()
        link.symlink_to(os.path.relpath(checkout / target, link.parent))
    return targets


def links_to_ignored_files(work_tree: Path, targets: dict[Path, Path]) -> list[Path]:
    """The redirected links whose target only the working tree has, since git ignores it."""
    lost = []
    for link, target in targets.items():
        is_missing = not link.exists() and (work_tree / target).exists()
        if is_missing and attempt(work_tree, "check-ignore", "--", target):
            lost.append(link)
    return lost


def links_between(own: Path, other: Path) -> list[Path]:
    """The links in a folder that leave it, and lead into another."""
    crossing = []
    for link in _links(own):
        target = Path(os.path.realpath(link))
        if target.is_relative_to(other) and not target.is_relative_to(own):
            crossing.append(link)
    return sorted(crossing)


def _links(checkout: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(checkout):
        paths = (Path(parent, name) for name in (*folders, *files))
        yield from (path for path in paths if path.is_symlink())
