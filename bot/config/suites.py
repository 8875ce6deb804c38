"""The `[[suite]]` entries: one class for each kind."""

from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ..errors import suggestion
from .values import CommandLine, Grid, Grids, Name, Seconds, Section, Threshold, Variables, Word


class Table(Section):
    rows: str = ""
    """The parameter that runs down the report's tables."""
    columns: str = ""
    """The parameter that runs across them."""


class CellRule(Section):
    where: Grid
    """The cells that the rule is for."""
    threshold: Threshold | None = None
    """Their own threshold, in percent."""
    mute: str = ""
    """Why they must not set the verdict. The report shows it."""


class Suite(Section):
    one_shot: ClassVar[bool] = False  # its tool exits after each launch, so it cannot interleave
    optional_axes: ClassVar[tuple[str, ...]] = ()  # what `--set` may add to a grid that lacks it
    finds_ops: ClassVar[bool] = False  # its grid only filters cells that it finds, for any operation
    has_fixed_ops: ClassVar[bool] = False  # so an operation that no grid has is left to a suite that finds it
    compiles_as_it_runs: ClassVar[bool] = False  # so it is traced only after it has been measured

    name: Name
    """Names the suite in `--suite` and in reports."""
    kind: str
    """The tool that measures it."""
    op: Word | None = None
    """The operation. A grid may have an `op` axis instead."""
    grid: Grids = ({},)
    """Parameters and their values; each combination is a cell. A list of grids is their union."""
    cpu_grid: Grids | None = None
    """Takes the place of `grid` on a CPU, unless the run is nightly or names suites or values."""
    table: Table = Table()
    """How the report lays the cells out."""
    timeout: Seconds = 60
    """Seconds for one request."""
    threshold: Threshold | None = None
    """In percent, in place of the top-level one."""
    cells: tuple[CellRule, ...] = ()
    """Rules for some of the cells; the last that matches wins."""
    paths: tuple[str, ...] = ()
    """A pull request runs the suite only if it changes a file that matches; empty means any file."""
    runners: tuple[str, ...] = ()
    """The runners that measure it; empty means all."""
    replaceable: bool = False
    """In a preset: a suite of this name with its own `kind` or `command` takes its place whole."""
    min_devices: int = Field(default=1, ge=1)
    """A runner with fewer `devices` leaves it out."""
    when: Literal["always", "nightly", "named"] = "always"
    """`nightly` and `named` suites are left out of an ordinary run unless `--suite` names them."""
    required: bool = True
    """Whether the run is `unmeasured` when a cell of this suite is missing."""
    env: Variables = Field(default_factory=dict)
    """Variables for the measuring processes."""
    steps: tuple[CommandLine, ...] = ()
    """Build steps that only this suite needs; they follow those of `[build]`."""
    models: tuple[str, ...] = ()
    """For a suite that needs a model, in place of the top-level `models`."""

    @property
    def needs_model(self) -> bool:
        return False

    @property
    def grids(self) -> list[dict[str, tuple[str, ...]]]:
        """Each grid with its `op` axis. A grid's own `op` takes the place of the suite's."""
        op_axis: dict[str, tuple[str, ...]] = {"op": (self.op,)} if self.op else {}
        return [op_axis | grid for grid in self.grid]


class GridSuite(Suite):
    """A suite whose cells are exactly those of its grid."""

    @model_validator(mode="after")
    def _check_axes(self) -> Self:
        axes: set[str] = set()
        for grid in self.grids:
            if "op" not in grid:
                raise ValueError("missing key 'op'")
            axes.update(grid)
        _require_axes("table", [self.table.rows, self.table.columns], axes)
        for rule in self.cells:
            _require_axes("cells", rule.where.keys(), axes)
        if self.table.rows and self.table.rows == self.table.columns:
            raise ValueError("table: rows and columns must differ")
        return self


def _require_axes(key: str, names: Iterable[str], axes: set[str]) -> None:
    """Refuses a name under `key` that is not an axis of the grid. An empty name is one that is not set."""
    for name in names:
        if name and name not in axes:
            raise ValueError(f"{key}: the grid has no '{name}'; {suggestion(name, axes)}")


class ProbeSuite(GridSuite):
    kind: Literal["probe"]
    command: CommandLine
    """Starts the probe. Split as a shell would, run without one, in the arm's checkout."""


class PythonSuite(GridSuite):
    """Its probe [uses kdprobe](python.md)."""

    optional_axes = ("timing",)
    compiles_as_it_runs = True

    kind: Literal["python"]
    command: CommandLine
    """Starts the probe with the project's own interpreter, in the arm's checkout."""
    timeout: Seconds = 600
    """Seconds for one request, which may have to compile and autotune."""


class GgmlSuite(GridSuite):
    optional_axes = ("cache", "threads")
    has_fixed_ops = True

    kind: Literal["ggml"]
    op: Word | None = "MUL_MAT"
    libraries: str = ""
    """The folder of the checkout under which libggml is, if it holds several builds."""
    from_models: bool = False
    """Takes its cells from the models: their graphs if the grid has `depth`, or else their matrices."""

    @property
    def needs_model(self) -> bool:
        return self.from_models


class CasesSuite(Suite):
    """Its op and its grid, if any, filter the cases of the checkout's own test-backend-ops."""

    optional_axes = ("op", "threads", "resized")
    finds_ops = True

    kind: Literal["ggml-cases"]
    timed: int = Field(default=2, ge=0, le=1000)
    """The cases of each operation that are timed. One that is named gets four times as many."""
    checked: int = Field(default=8, ge=0, le=100_000)
    """Further ones that are only checked. An operation that is named gets 25 times as many."""
    harness: str = "tests/test-backend-ops.cpp"
    """The harness's source, in the checkout."""
    libraries: str = ""
    """The folder of the checkout under which libggml is, if it holds several builds."""
    timeout: Seconds = 300
    """Seconds for one request."""


class ToolSuite(Suite):
    one_shot = True
    program: ClassVar[str] = ""

    command: CommandLine | None = None
    """Starts the tool, with any options of your own. By default it is looked for in build/bin and bin."""
    timeout: Seconds = 1800
    """Seconds that the tool may stay silent."""
    launches: int = Field(default=9, ge=4, le=100)
    """The most launches for a cell that stays in doubt."""


class BackendOpsSuite(ToolSuite):
    """Its op and its grid, if any, filter the tool's own cases."""

    program = "test-backend-ops"

    kind: Literal["test-backend-ops"]
    mode: Literal["test", "support", "perf"] = "test"
    """The tool's mode."""
    timeout: Seconds = 300
    """Seconds that the tool may stay silent."""


class LlamaBenchSuite(ToolSuite):
    """Its grid has `prompt`, `generate` and `depth`, in tokens. Other axes are options, such as `fa`."""

    program = "llama-bench"
    optional_axes = ("prompt", "generate", "depth", "fa", "ub", "sm")

    kind: Literal["llama-bench"]
    repetitions: int = Field(default=3, ge=1, le=100)
    """Of each test within one launch, after a first one that is discarded."""

    @property
    def needs_model(self) -> bool:
        return True


class PerplexitySuite(ToolSuite):
    """The axes of its grid are options of llama-perplexity, such as `ub`."""

    program = "llama-perplexity"
    optional_axes = ("sm",)

    kind: Literal["perplexity"]
    grid: Grids = ({"ub": ("4", "64", "512")},)
    text: str = "README.md"
    """A text of at least twice the context, absolute or in base's checkout."""
    chunks: int = Field(default=4, ge=1)
    """How many contexts of the text are read."""
    tolerance: Threshold = 1
    """How far head's perplexity may be from base's, in percent."""

    @property
    def needs_model(self) -> bool:
        return True


class LogitsSuite(ToolSuite):
    """Needs no model, and does nothing if base has no llama-perplexity. Its axes are that tool's options."""

    program = "llama-perplexity"
    optional_axes = ("sm", "fa")

    kind: Literal["logits"]
    grid: Grids = ({"ub": ("1", "8", "256")},)
    timeout: Seconds = 300
    """Seconds that the tool may stay silent."""


class GoogleBenchmarkSuite(ToolSuite):
    kind: Literal["google-benchmark"]
    command: CommandLine
    """Starts the benchmark binary, with any options of your own."""
    filter: str = "."
    """A regular expression that chooses benchmarks."""


class TableSuite(ToolSuite):
    """For any command that prints [a table](compare.md#other-tables). Nothing is checked."""

    kind: Literal["table"]
    command: CommandLine
    """Prints the table, or writes it to the file or folder that `{output}` stands for."""
    figures: tuple[str, ...] = ()
    """The columns to judge, if that is not clear."""
    faster: Literal["higher", "lower"] | None = None
    """Which is faster, if their names do not say."""
    keys: tuple[str, ...] = ()
    """The columns that name a case, if that is not clear."""


AnySuite = Annotated[
    ProbeSuite
    | PythonSuite
    | GgmlSuite
    | CasesSuite
    | BackendOpsSuite
    | LlamaBenchSuite
    | PerplexitySuite
    | LogitsSuite
    | GoogleBenchmarkSuite
    | TableSuite,
    Field(discriminator="kind"),
]
DEFAULT_KIND = "probe"
