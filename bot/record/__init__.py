"""The run record: the plan, raw samples, checks and provenance. Verdicts are derived from it.

The names below are public.
"""

from .cells import Cell
from .code_changes import CodeChanges
from .method import METHOD_VERSION, Method
from .part import Build, Conditions, Diagnostic, Machine, Part
from .problems import Effect, Problem
from .run import FORMAT_VERSION, ChangedFile, Plan, PlannedRunner, Revision, Run, Scope, new_run
from .samples import (
    ARMS,
    FAULTS,
    WORKING,
    Arm,
    CellRecord,
    Count,
    Launch,
    Outcome,
    Pair,
    Percent,
    Positive,
    Probability,
    Side,
    Sweep,
)
from .suite import ModelPass, ModelWork, Process, Product, SuiteRecord, Unit, lower_is_faster

__all__ = [
    "ARMS",
    "FAULTS",
    "FORMAT_VERSION",
    "METHOD_VERSION",
    "WORKING",
    "Arm",
    "Build",
    "Cell",
    "CellRecord",
    "ChangedFile",
    "CodeChanges",
    "Conditions",
    "Count",
    "Diagnostic",
    "Effect",
    "Launch",
    "Machine",
    "Method",
    "ModelPass",
    "ModelWork",
    "Outcome",
    "Pair",
    "Part",
    "Percent",
    "Plan",
    "PlannedRunner",
    "Positive",
    "Probability",
    "Problem",
    "Process",
    "Product",
    "Revision",
    "Run",
    "Scope",
    "Side",
    "SuiteRecord",
    "Sweep",
    "Unit",
    "lower_is_faster",
    "new_run",
]
