"""What was measured of one suite on one machine."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from .cells import Cell
from .method import Method
from .samples import CellRecord, Pair, Percent, Probability, Sweep

Size = Annotated[int, Field(ge=0, le=10**9)]
# `us` is the time of an execution, and `cost` any other figure that falls with speed. The rest are rates.
Unit = Annotated[str, Field(min_length=1, max_length=20)]


def lower_is_faster(unit: str) -> bool:
    return unit in ("us", "cost")


@dataclass(slots=True)
class Process:
    """What an arm's measuring process said of itself, and the files of its own that it loaded."""

    device: str = ""
    details: dict[str, str] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Product:
    cell: Cell  # without its width, unless it is a node of one pass
    count: Annotated[int, Field(ge=1, le=10**6)]  # in one pass through the model
    last_token_only: bool = False


@dataclass(slots=True)
class ModelPass:
    """The distinct nodes that a model computes for so many tokens, with so many in its cache."""

    width: Annotated[int, Field(ge=1, le=10**9)]
    depth: Size
    nodes: list[Product]


@dataclass(slots=True)
class ModelWork:
    name: str
    products: list[Product]  # by its header, where its graph was not recorded
    passes: list[ModelPass] = field(default_factory=list)


@dataclass(slots=True)
class SuiteRecord:
    name: str
    kind: str
    threshold_pct: Percent
    error_budget: Probability  # for the geometric mean
    unit: Unit = "us"
    method: Method = field(default_factory=Method)
    required: bool = True
    table_rows: str = ""
    table_columns: str = ""
    processes: Pair[Process] | None = None
    cells: list[CellRecord] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    self_checks: list[CellRecord] = field(default_factory=list)  # `head` is a second base process
    models: list[ModelWork] = field(default_factory=list)  # whose matrices its cells are
    shards: Annotated[int, Field(ge=0, le=1000)] = 0  # that share its cells; 0 for as many as the plan has
    # Both are of the whole suite, and are empty until its tool has listed the cells.
    shard_sizes: list[Size] = field(default_factory=list)  # the cells and screened points of each shard
    listing: str = ""  # a digest of the cells
    skipped: str = ""  # why it does not apply to this project, so that nothing is missing
    left_out: Size = 0  # further cases, which were not run on head since they run no changed code

    @property
    def cells_and_points(self) -> list[CellRecord]:
        return [*self.cells, *(point for sweep in self.sweeps for point in sweep.points)]
