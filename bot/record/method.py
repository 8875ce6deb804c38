"""The parameters of the rule by which samples are judged. docs/verdicts.md explains the rule.

Each run stores them, and the judge reads them only from there, so a change here leaves old runs as they were.
To change the rule, raise METHOD_VERSION, and give migrations.py the values that the earlier runs lack.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from .samples import Bytes, Count, Probability

METHOD_VERSION = 2

Trim = Annotated[float, Field(ge=0, le=0.25)]  # the share that is dropped at each end
Share = Annotated[float, Field(ge=0, lt=1)]
Thresholds = Annotated[float, Field(ge=0, le=100)]  # a multiple of the cell's threshold


@dataclass(slots=True)
class Method:
    """How a suite's launches are spent and judged."""

    # `paired`: each launch has both arms. `independent`: each has one. `single`: there is no repeat.
    design: Literal["paired", "independent", "single"] = "paired"
    looks: Annotated[tuple[Count, ...], Field(min_length=1)] = (6, 9, 14, 20, 30, 45, 68, 100, 150)
    patience: Count = 30  # past this, only a cell that looks moved, or could be slower, goes on
    flag_from: Count = 9  # below this, trimming cannot drop a disturbed launch
    trim: Trim = 0.15  # of a cell's launches
    random_inputs: bool = False  # so a borderline case fails now and then on any revision
    round_trim: Trim = 0.25  # of a launch's rounds, where interruptions are common and large
    printed_alpha: Probability = 0.05  # how often a printed interval misses
    significant_beyond: Share = 0.5  # of the threshold: what a flagged change must clearly exceed
    disagreeing_beyond: Share = 0.5  # of the threshold: a launch this far the other way delays a flag
    overwhelming_beyond: Thresholds | None = 3  # in every launch: flagged even before `flag_from`
    worrying_beyond: Thresholds = 2  # that the interval of an undecided cell may reach
    worrying_estimate: Thresholds | None = 1  # that its estimate may reach
    outlier_share: Share = 0.1  # of a cell's error budget, for a loss in only some of its samples
    # The least such loss that counts in a cell which runs no changed code.
    untouched_outliers_beyond: Thresholds = 4
    blame_alpha: Probability | None = 0.001  # for failing more often than a base that fails too
    mean_threshold: Annotated[float, Field(gt=0, le=1)] = 0.5  # of the cells' own, for their geometric mean
    flaky_below: Share = 0.5  # with random inputs, failing in fewer of the launches blames nobody
    screenings: Count = 3  # launches in which a swept point must look moved, or like a cliff
    cliff_ratio: Annotated[float, Field(gt=1, le=100)] = 1.25
    memory_failures: Count | None = 3  # launches in which head alone runs out of memory, to be blamed
    growth_launches: Count = 3  # that must show more memory, or a longer time to load
    # Growth counts beyond both its floor and its share of base's figure.
    memory_floor_bytes: Bytes = 8 * 2**20  # drivers hand memory out in pieces of 2 MiB
    memory_share: Share = 0.01
    load_floor_seconds: Annotated[float, Field(ge=0, le=1000)] = 0.1
    load_share: Share = 0.1

    @property
    def usual_most(self) -> int:
        """The launches after which a cell that does not look moved is left undecided."""
        return min(self.patience, self.looks[-1])
