from kerneldelta.report import markdown
from kerneldelta.report.blocks import NOTED, QUIET, SLOWER, Fold, Omissions, Row, Table, Text
from kerneldelta.report.escaping import Markdown

CHART = Text(Markdown("chart " * 50), rank=(NOTED, 0))
BLOCKS = [
    Text(Markdown("headline")),
    CHART,
    Table(["cell"], [Row(["slow " * 40], (SLOWER, 0), cells=1)]),
    Omissions(),
    Fold("All cells", [Table(["cell"], [Row(["quiet " * 100], (QUIET, 0), cells=3)])]),
]


def test_without_a_limit_all_is_shown():
    text = markdown.write(BLOCKS)
    assert all(word in text for word in ("headline", "chart", "slow", "All cells", "quiet"))
    assert "Left out" not in text


def test_the_lowest_rank_goes_first_and_takes_its_fold_along():
    text = markdown.write(BLOCKS, max_bytes=800)
    assert "chart" in text
    assert "All cells" not in text
    assert "1 row, with 3 shapes not shown elsewhere" in text


def test_a_ranked_text_gives_way_to_a_row_that_matters_more():
    text = markdown.write(BLOCKS, max_bytes=450)
    assert "slow" in text
    assert "chart" not in text
    assert "1 row and 1 paragraph" in text
