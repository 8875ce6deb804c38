"""Keeps what base has shown in untimed work, such as its trace and its test results, beside its build.

Nothing that is kept may count against head: whoever finds a fault there runs base again.
"""

import contextlib
import functools
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil
from pydantic import TypeAdapter, ValidationError

from ..build.cache import key_of, remove
from ..process import environment
from ..record.storage import write_atomically
from ..resources import kernels_folder

T = TypeVar("T")


@dataclass(frozen=True)
class Kept:
    folder: Path

    @classmethod
    def in_folder(cls, results: Path) -> "Kept":
        """Deletes what is from another kerneldelta, or from before a restart, as for a new driver."""
        current = results / "kept" / key_of(_own_code(), _boot())
        current.mkdir(parents=True, exist_ok=True)
        for other in current.parent.iterdir():
            if other != current:
                remove(other)
        return cls(current).under(environment.affecting_results(os.environ))

    def under(self, *key: object) -> "Kept":
        folder = self.folder / key_of(*key)
        folder.mkdir(exist_ok=True)
        return Kept(folder)

    def load(self, name: str, form: TypeAdapter[T]) -> T | None:
        try:
            return form.validate_json((self.folder / f"{name}.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def save(self, name: str, form: TypeAdapter[T], value: T) -> None:
        with contextlib.suppress(OSError, ValueError):  # it only saves time
            write_atomically(self.folder / f"{name}.json", form.dump_json(value))

    def remember(self, name: str, form: TypeAdapter[T], find: Callable[[], T]) -> T:
        value = self.load(name, form)
        if value is None:
            value = find()
            self.save(name, form, value)
        return value


def _boot() -> object:
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    return boot_id.read_text() if boot_id.exists() else psutil.boot_time()


@functools.cache
def _own_code() -> str:
    files = [*Path(__file__).parents[1].rglob("*.py"), *kernels_folder().rglob("*.[ch]*")]
    digest = hashlib.sha256()
    for path in sorted(files):
        if path.suffix != ".pyc":
            digest.update(path.read_bytes())
    return digest.hexdigest()
