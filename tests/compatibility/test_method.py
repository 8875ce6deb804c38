"""The rule can change, and a run of an earlier method keeps its figures."""

import json
from dataclasses import fields
from pathlib import Path

from support import records

from kerneldelta.judge.verdict import judge
from kerneldelta.record import METHOD_VERSION, Method, migrations, storage

FIRST_RUN = Path(__file__).with_name("format-1") / "run.json"


def test_a_run_of_the_first_method_takes_no_parameter_from_today_s_defaults():
    document = json.loads(FIRST_RUN.read_text())
    migrations.bring_up_to_date(document)
    assert set(document["parts"][0]["suites"][0]["method"]) == {field.name for field in fields(Method)}


def test_a_run_is_judged_by_the_parameters_that_it_stores(tmp_path):
    run = records.run(records.part(records.grid({("q4_0", 64): 1.04})))
    assert judge(run).verdict == "slower"
    run.parts[0].suites[0].method = Method(flag_from=14)
    storage.save(run, tmp_path)
    assert judge(storage.load(tmp_path)).verdict == "inconclusive"


def test_a_later_release_opens_a_run_of_an_earlier_method(kd, monkeypatch):
    before = kd("report", FIRST_RUN, "--format", "json").json
    monkeypatch.setattr(storage, "METHOD_VERSION", METHOD_VERSION + 1)
    assert kd("report", FIRST_RUN, "--format", "json").json == before


def test_a_run_of_a_later_method_is_refused(kd, tmp_path):
    document = json.loads(FIRST_RUN.read_text())
    document["plan"]["method_version"] = METHOD_VERSION + 1
    (tmp_path / "run.json").write_text(json.dumps(document))
    result = kd("report", tmp_path)
    assert result.code == 2
    assert "method" in result.err
