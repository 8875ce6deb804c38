"""The lines that say why: scope, and the estimate of a model's speed."""

from pathlib import Path

import pytest
from support import records

from kerneldelta.judge.verdict import judge
from kerneldelta.record import ModelWork, Product
from kerneldelta.record.cells import Cell
from kerneldelta.report import data

SOURCE = "int tile_width(int n) {\n" + "    n += 0;\n" * 8 + "    return WIDTH;\n}\n"


def test_the_scope_names_files_lines_functions_and_suites(judge_head, project):
    project.commit(files={"src/mmq.cpp": SOURCE.replace("WIDTH", "16")})
    scope = judge_head(None, "--out", "out", files={"src/mmq.cpp": SOURCE.replace("WIDTH", "64")}).json[
        "scope"
    ]
    assert scope["count"] == 1
    assert scope["added"] == 1
    assert scope["removed"] == 1
    line = "**Scope** 1 file, +1 −1 lines: mmq.cpp, in tile_width · suites: mul_mat"
    assert line in Path("out/report.md").read_text()


def estimate(products):
    cells = [
        records.cell_record(2, type="q4_0", m=64, k=64, n=1),
        records.cell_record(type="q8_0", m=64, k=64, n=1),
    ]
    part = records.part(cells)
    counted = [
        Product(Cell("MUL_MAT", {"type": name, "m": "64", "k": "64"}), count, False)
        for name, count in products
    ]
    part.suites[0].models = [ModelWork("model", counted)]
    (found,) = data.document(judge(records.run(part)))["inference_estimates"]
    return found["faster_pct"], found["arithmetic_share"]


def test_the_estimate_weighs_each_product_by_its_count():
    assert estimate([("q4_0", 1), ("q8_0", 3)]) == pytest.approx((-20, 1), abs=0.1)


def test_products_that_were_not_timed_dilute_the_estimate_and_lower_its_share():
    assert estimate([("q4_0", 1), ("q6_K", 1)]) == pytest.approx((-33.3, 0.5), abs=0.1)
