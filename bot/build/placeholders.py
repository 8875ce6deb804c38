"""Makes a commit in which values stand in place of `@NAME@`, in the files that differ from base."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .git import FIXED_AUTHOR, SUBMODULE_MODE, attempt, find_commit, git
from .incremental import OUR_OWN

_PLACEHOLDER = re.compile(rb"@([A-Za-z_]\w*)@")


@dataclass
class Filler:
    store: Path
    values: Mapping[str, str]
    met: set[str] = field(default_factory=set)  # the names of all placeholders in those files

    def fill(self, base: str, commit: str) -> str:
        """Gives the new commit, or the same one if there was nothing to fill."""
        entries = self._filled_entries(base, commit)
        if not entries:
            return commit
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": str(Path(scratch) / "index"), **FIXED_AUTHOR}
            git(self.store, "read-tree", commit, env=env)
            for entry in entries:
                git(self.store, "update-index", "--add", "--cacheinfo", entry, env=env)
            tree = git(self.store, "write-tree", env=env)
            return git(self.store, "commit-tree", "--no-gpg-sign", "-m", "Candidate", tree, env=env)

    def _filled_entries(self, base: str, commit: str) -> list[str]:
        search = ("grep", "-I", "-l", "-z", "-E", "@[A-Za-z_][A-Za-z0-9_]*@", commit)
        holders = {name.partition(":")[2] for name in (attempt(self.store, *search) or "").split("\0")}
        old = base if find_commit(self.store, base) else git(self.store, "mktree")
        fields = git(self.store, "diff-tree", "-r", "-z", "--no-renames", old, commit).split("\0")
        entries = []
        for change, path in zip(fields[::2], fields[1::2], strict=False):
            _, mode, old_hash, new_hash, _ = change.split()
            if mode == SUBMODULE_MODE and find_commit(self.store, new_hash):
                filled = self.fill(old_hash, new_hash)
            elif path in holders and not OUR_OWN.fullmatch(path):
                filled = self._filled_blob(new_hash)
            else:
                continue
            if filled != new_hash:
                entries.append(f"{mode},{filled},{path}")
        return entries

    def _filled_blob(self, blob: str) -> str:
        def value_for(match: re.Match[bytes]) -> bytes:
            name = match[1].decode()
            self.met.add(name)
            return self.values[name].encode() if name in self.values else match[0]

        file = self.store / git(self.store, "unpack-file", blob)
        try:
            file.write_bytes(_PLACEHOLDER.sub(value_for, file.read_bytes()))
            return git(self.store, "hash-object", "-w", "--no-filters", file)
        finally:
            file.unlink()
