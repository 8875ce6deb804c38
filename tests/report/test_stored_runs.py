import json

import pytest
from support import records

from kerneldelta.judge.thinning import save_readable
from kerneldelta.record import storage


@pytest.fixture
def stored(tmp_path):
    storage.save(records.run(records.part(records.grid({("iq4_nl", 64): 1.25}))), tmp_path)
    return tmp_path / "run.json"


def edited(change):
    def edit(text):
        change(document := json.loads(text))
        return json.dumps(document)

    return edit


def first_side(document):
    return document["parts"][0]["suites"][0]["cells"][0]["launches"][0]["base"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: text[:500], "cut off"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: '{"format": 1, "verdict": "same"}', "not a stored run"),
        (edited(lambda run: run.update(format=2)), "upgrade kerneldelta"),
        (edited(lambda run: run["plan"].update(method_version=99)), "upgrade kerneldelta"),
        (edited(lambda run: run["parts"][0].update(runner="other")), "not in the plan"),
        (edited(lambda run: first_side(run).update(samples=[-1])), "damaged at parts.0.suites.0.cells.0"),
    ],
)
def test_a_damaged_run_is_refused_with_its_cause(kd, stored, edit, words):
    stored.write_text(edit(stored.read_text()))
    result = kd("report", stored)
    assert result.code == 2
    assert words in result.err
    assert result.out == ""


def test_a_run_saved_again_by_an_editor_reads_the_same(kd, stored):
    before = kd("report", stored, "--format", "json")
    text = json.dumps(json.loads(stored.read_text()), indent=2)
    stored.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert before.code == 1
    assert kd("report", stored, "--format", "json").json == before.json


def test_runs_of_other_revisions_are_not_merged(kd, stored, tmp_path):
    (other := tmp_path / "other").mkdir()
    storage.save(records.run(records.part(records.grid()), head="f" * 40), other)
    result = kd("report", stored, other)
    assert result.code == 2
    assert "different revisions" in result.err


def test_a_run_that_is_too_large_for_its_file_is_thinned_and_judged_alike(kd, monkeypatch, tmp_path):
    cells = records.grid({("q4_0", 64): 2})
    for launch in (launch for record in cells for launch in record.launches):
        launch.base.samples *= 100
        launch.head.samples *= 100
    monkeypatch.setattr(storage, "MAX_RUN_BYTES", 100_000)
    save_readable(records.run(records.part(cells)), tmp_path)
    assert kd("report", tmp_path, "--format", "json").cells("slower") == {"q4_0 4096 64"}
