"""Makes the tracer that takes base's footprints, once some suite needs it."""

import threading
from functools import cached_property
from pathlib import Path

from ...binaries.trees import holds_gpu_code
from ...errors import CannotMeasure
from ...measure.kinds import measuring_hooks
from ...measure.tracer.footprints import all_functions
from ...measure.tracer.library import compile_tracer
from ...measure.tracer.session import Tracer
from ..building import Builds


class BaseTracer:
    def __init__(self, builds: Builds, scratch: Path, is_wanted: bool) -> None:
        self._builds = builds
        self._scratch = scratch
        self._is_wanted = is_wanted
        self._lock = threading.Lock()

    def get(self) -> Tracer | None:
        with self._lock:
            return self._tracer

    @cached_property
    def _tracer(self) -> Tracer | None:
        """A footprint serves only later runs, so base must be a build that is kept."""
        base = self._builds.baseline
        if not (self._is_wanted and base.results and holds_gpu_code(base.root)):
            return None
        try:
            library = compile_tracer(self._builds.builder, self._scratch)
        except CannotMeasure:
            return None
        everything = all_functions(base.root)
        return (
            Tracer(library, measuring_hooks().tracing_variables).watching(everything) if everything else None
        )
