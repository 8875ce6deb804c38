"""Turns the options of `tune` into its candidates."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..build.sources import ArmSpec
from ..config.arguments import parse_variables
from ..errors import InputError
from ..record.cells import axis_values, grid_size

MAX_CANDIDATES = 200
REVISION = "head"  # the name under which revisions and folders vary
_MAX_VALUE = 200  # characters

Values = dict[str, str]


@dataclass(frozen=True)
class Variation:
    """The values of each name. Every combination is a candidate."""

    heads: Sequence[ArmSpec]
    built: Mapping[str, Sequence[str]]
    at_run_time: Mapping[str, Sequence[str]]

    def candidates(self) -> list[tuple[Values, ArmSpec]]:
        axes = {**self.built, **self.at_run_time}
        found = []
        for head, *combination in itertools.product(self.heads, *axes.values()):
            assert isinstance(head, ArmSpec)
            own = dict(zip(axes, map(str, combination), strict=True))
            values = own | ({REVISION: str(head.revision or head.folder)} if len(self.heads) > 1 else {})
            built = {} if head.folder else {name: own[name] for name in self.built}
            arm = replace(head, env=head.env | own, build_env=head.build_env | built, placeholders=built)
            found.append((values, replace(arm, label=label_of(values))))
        return found

    def options(self) -> list[str]:
        words = []
        for option, axes in (("--vary", self.built), ("--vary-env", self.at_run_time)):
            for name, values in axes.items():
                words += [option, f"{name}={','.join(values)}"]
        return words


def label_of(values: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def parse_variation(heads: Sequence[ArmSpec], vary: Sequence[str], vary_env: Sequence[str]) -> Variation:
    """`heads` have the same variables, and at least one is given."""
    built, at_run_time = _axes(vary, "--vary"), _axes(vary_env, "--vary-env")
    if not (built or at_run_time or len(heads) > 1):
        raise InputError(
            "nothing to tune: give --vary NAME=A,B, --vary-env NAME=A,B or --head more than once"
        )
    taken = [*heads[0].env, *heads[0].build_env, *([REVISION] if len(heads) > 1 else [])]
    for name in (*built, *at_run_time):
        if name in taken:
            raise InputError(f"{name} is set by two options; give all its values in one")
        taken.append(name)
    sizes = [len(heads), *(grid_size({name: values}) for name, values in (built | at_run_time).items())]
    if math.prod(sizes) > MAX_CANDIDATES:
        factors = " × ".join(f"{size:,}" for size in sizes if size > 1)
        raise InputError(
            f"{math.prod(sizes):,} candidates ({factors}) are over the limit of {MAX_CANDIDATES}; "
            "try fewer values first, or one name at a time"
        )
    return Variation(heads, _written_out(built), _written_out(at_run_time))


def _axes(words: Sequence[str], option: str) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for word in words:
        ((name, listed),) = parse_variables([word], option).items()
        values = [value.strip() for value in listed.rstrip(", ").split(",")]
        for value in values:
            if not (0 < len(value) <= _MAX_VALUE and value.isprintable()):
                raise InputError(
                    f"{option}: each value of {name} must be 1 to {_MAX_VALUE} characters on one line"
                )
        axes[name] = list(dict.fromkeys([*axes.get(name, []), *values]))
    return axes


def _written_out(axes: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    return {name: axis_values(values) for name, values in axes.items()}
