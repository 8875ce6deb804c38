"""A suite of any command that prints a table."""

import pytest
from support.project import PYTHON

CONFIG = f"""
[[suite]]
name = "bench"
kind = "table"
command = "{PYTHON} bench/print.py {{output}}"
"""
PRINTER = "import sys, mylib\nprint(mylib.TABLE)\n"
TABLE = "name,time_ms\na,1\nb,2\nc,4"


@pytest.fixture
def judge(kd, project):
    def run(head, base=TABLE, keys="", printer=PRINTER):
        files = {"kerneldelta.toml": CONFIG + keys, "bench/print.py": printer}
        project.commit(files=files | {"src/mylib.py": f"TABLE = {base!r}"})
        project.write(files={"src/mylib.py": f"TABLE = {head!r}" if "," in head else head})
        return kd("run", "--format", "json")

    return run


@pytest.mark.parametrize(
    "printer", [PRINTER, PRINTER.replace("TABLE)", "TABLE, file=open(sys.argv[1], 'w'))")]
)
def test_a_loss_in_one_row(judge, printer):
    result = judge(TABLE.replace("c,4", "c,5"), printer=printer)
    assert {cell["op"]: cell["faster_pct"] for cell in result.json["cells"]} == {"a": 0, "b": 0, "c": -20}
    assert result.code == 1


@pytest.mark.parametrize(
    ("head", "verdict"),
    [("1 / 0", "broken"), ("name,time_ms\na,1", "unmeasured"), (TABLE.replace("c,4", "c,nan"), "unmeasured")],
)
def test_what_head_does_not_print_is_no_pass(judge, head, verdict):
    assert judge(head).json["verdict"] == verdict


def test_the_config_says_what_the_table_does_not(judge):
    assert "`figures`" in judge("n,score\n1,4", "n,score\n1,5").problems
    result = judge("n,score\n1,4", "n,score\n1,5", 'figures = ["score"]\nfaster = "higher"')
    assert [(cell["unit"], cell["faster_pct"]) for cell in result.json["cells"]] == [("rate", -20)]
