"""What a build folder holds: which steps have run in it, and how it gets back to a state that is known."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .cache import Entry, Listing, Seal, remove


@dataclass
class Stock:
    """Steps go by a key. `files` is the folder as it was after the last step that ended well."""

    entry: Entry
    tree: str
    files: Listing
    done: list[str] = field(default_factory=list)
    made: dict[str, list[str]] = field(default_factory=dict)  # the new files of each suite's step
    altering: list[str] = field(default_factory=list)  # suites' steps that changed what others had made
    running: str = ""  # the step that was begun, and did not end well
    can_go_on: bool = False  # that step knows which of its files are whole

    @classmethod
    def read(cls, entry: Entry) -> "Stock | None":
        seal = entry.read_seal()
        with contextlib.suppress(TypeError):  # another version's notes
            if seal and seal.notes:
                return cls(entry, seal.label, seal.files, **seal.notes)
        return None

    def save(self) -> None:
        notes = {name: value for name, value in vars(self).items() if name not in ("entry", "tree", "files")}
        self.entry.write_seal(Seal(self.tree, self.files, notes))

    def finish_step(self, of_a_suite: bool, may_alter: bool) -> None:
        step, now = self.running, self.entry.listing()
        if of_a_suite:
            earlier = {name for made in self.made.values() for name in made}
            new = [name for name in now if now[name] and name not in self.files and name not in earlier]
            own = set(self.made.get(step, ()))
            self.made[step] = [*own, *new]
            changed = any(now.get(name) != was for name, was in self.files.items() if was and name not in own)
            if changed and may_alter and step not in self.altering:
                self.altering.append(step)
                remove(self.entry.results)
        self.files, self.running, self.can_go_on = now, "", False
        self.done.append(step)

    def undo_running_step(self) -> None:
        """Deletes what it has made, since any of that may be half written."""
        for name in self.entry.listing().keys() - self.files.keys():
            path = self.entry.content / name
            if path.is_dir() and not path.is_symlink():
                remove(path)
            else:
                path.unlink(missing_ok=True)
        self.running, self.can_go_on = "", False

    def leftovers(self, wanted: Collection[str]) -> list[Path]:
        """The files that only steps of other suites have made."""
        made = [names for step, names in self.made.items() if step not in wanted]
        return [self.entry.content / name for names in made for name in names]

    def can_become(self, wanted: Sequence[str]) -> bool:
        """Whether running the missing steps gives what a clean build of these would."""
        return not self.altering or self.done == list(wanted[: len(self.done)])
