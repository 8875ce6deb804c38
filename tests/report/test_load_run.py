"""`kerneldelta.load_run`, as scripts use it."""

import io

import pandas as pd
import pytest
from support import records

import kerneldelta
from kerneldelta.errors import InputError
from kerneldelta.record import storage


@pytest.fixture
def stored(tmp_path):
    cells = [*records.grid({("q4_0", 64): 2}), records.cell_record(head="unsupported", type="q2_K", n=1)]
    storage.save(records.run(records.part(cells)), tmp_path)
    return tmp_path


def test_it_gives_the_verdict_the_cells_and_the_record(stored):
    run = kerneldelta.load_run(stored)
    assert run.verdict == "broken"
    slower = run.cells[run.cells.verdict == "slower"]
    assert list(slower.params) == ["type=q4_0 m=4096 n=64"]
    assert list(slower.param_n) == ["64"]
    assert slower.faster_pct.item() == pytest.approx(-50, abs=0.2)
    assert run.record.head.label == "topic"


def test_its_cells_agree_with_the_csv(kd, stored):
    printed = pd.read_csv(io.StringIO(kd("report", stored, "--format", "csv").out))
    cells = kerneldelta.load_run(str(stored / "run.json")).cells
    assert list(cells.columns[: len(printed.columns)]) == list(printed.columns)
    pd.testing.assert_series_equal(cells.faster_pct, printed.faster_pct)


def test_a_run_that_measured_nothing_has_the_same_columns(stored):
    storage.save(records.run(), stored)
    run = kerneldelta.load_run(stored)
    assert run.verdict == "unmeasured"
    assert run.cells.faster_pct.empty


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        kerneldelta.load_run(tmp_path / "nowhere")
