"""Has an arm's llama-bench run one pass through a model, and lists the nodes that it computed."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...config.suites import GgmlSuite, LlamaBenchSuite
from ...errors import CannotMeasure
from ...measure.adapter import SuiteContext
from ...measure.preload import preloading
from ...measure.tools.tool import Output, Tool
from ...record import Cell
from ..models import Model
from ..tools.options import device_options, predates_dev, without_dev

_LONGEST_LIST = 2**22  # bytes; a model's takes a hundredth of that
_LINE = re.compile(r"([1-9]\d{0,5}) (\w{1,64})((?: \w{1,64}=[\w.:+]{1,200}){1,12})", re.ASCII)


def llama_bench_for(suite: GgmlSuite, models: Sequence[Model], context: SuiteContext) -> Tool:
    as_tool = LlamaBenchSuite(name=suite.name, kind="llama-bench")
    return Tool(as_tool, context, [path for model in models for path in model.files])


class Recorder:
    def __init__(self, tool: Tool, libraries: Mapping[str, Path], context: SuiteContext) -> None:
        """`libraries` holds each arm's build of the recorder."""
        self._tool = tool
        self._libraries = libraries
        self._context = context

    def nodes_of(self, arm: str, model: Model, width: int, depth: int) -> dict[Cell, int]:
        """Gives each distinct node with how often it comes. Base also leaves their inputs for the probes."""
        test = ["-p", "0", "-n", "1"]
        if width > 1:
            test = ["-p", str(width), "-n", "0", "-b", str(max(width, 2048)), "-ub", str(max(width, 512))]
        options = ["-m", str(model.files[0]), *test, "-r", "1", *(["-d", str(depth)] if depth else [])]
        device = device_options(self._context.env[arm], options)
        with tempfile.TemporaryDirectory(dir=self._context.scratch) as folder:
            listing = Path(folder) / "nodes"
            output = self._run(arm, [*device, *options], listing)
            if predates_dev(output.stdout, output.stderr):
                output = self._run(arm, [*without_dev(device, options), *options], listing)
            nodes = _read(listing) if output.code == 0 else {}
        if not nodes:
            summary = f"llama-bench of {arm} recorded no graph of {model.name}"
            raise CannotMeasure(summary, output.last_words, str(self._tool.log(arm)))
        return nodes

    def _run(self, arm: str, options: Sequence[str], listing: Path) -> Output:
        command = preloading(self._tool.command(arm, options, [listing.parent]), self._libraries[arm])
        command = replace(command, env={**command.env, "KERNELDELTA_NODE_LIST": str(listing)})
        return self._tool.run_command(arm, command)


def _read(listing: Path) -> dict[Cell, int]:
    """Gives nothing for a list that is missing or damaged."""
    if listing.is_symlink() or not listing.is_file() or listing.stat().st_size > _LONGEST_LIST:
        return {}
    nodes = {}
    for text in listing.read_text(encoding="utf-8", errors="replace").splitlines():
        line = _LINE.fullmatch(text)
        if not line:
            return {}
        count, op, words = line.groups()
        nodes[Cell(op, dict(word.split("=") for word in words.split()))] = int(count)
    return nodes
