"""The files of a checkout that only stand for their content: symbolic links and Git LFS pointers."""

from dataclasses import dataclass
from pathlib import Path

from . import lfs, links


@dataclass(frozen=True)
class Gaps:
    work_tree: Path | None
    checkout: Path
    redirected: dict[Path, Path]  # each link's target
    pointers: list[Path]  # whose content was not found

    def __bool__(self) -> bool:
        return bool(self.redirected or self.pointers)

    def still_missing(self) -> str:
        """Names a file whose content the checkout lacks, with advice; empty if there is none."""
        for path in self.pointers:
            if lfs.content_hash(path):
                return (
                    f"{path.relative_to(self.checkout)} is a Git LFS pointer, and its content is not here; "
                    "run `git lfs fetch` for both revisions, or add `git lfs pull` to the build steps"
                )
        if self.work_tree:
            for link in links.links_to_ignored_files(self.work_tree, self.redirected):
                return (
                    f"{link.relative_to(self.checkout)} links to {self.redirected[link]} in the working "
                    "tree, which git ignores; track that file, move it out of the tree, or ignore the link"
                )
        return ""


def fill_gaps(work_tree: Path | None, checkout: Path) -> Gaps:
    """Gives each link and pointer this revision's own content, as far as that can be found."""
    redirected = links.redirect_links(work_tree, checkout) if work_tree else {}
    return Gaps(work_tree, checkout, redirected, lfs.fill_pointers(work_tree, checkout))
