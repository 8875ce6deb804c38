"""Several runners in one report."""

from support import records

from kerneldelta.judge.verdict import judge
from kerneldelta.record import Build, PlannedRunner
from kerneldelta.report import headline
from kerneldelta.report.output import RENDERERS

SLOW = {("iq4_nl", 64): 6.5}


def judged(first, second, second_arch="gfx1151"):
    runners = [PlannedRunner("a", ["mul_mat"], "gfx1151"), PlannedRunner("b", ["mul_mat"], second_arch)]
    return judge(records.run(records.part(first, "a"), records.part(second, "b"), runners=runners))


def open_tables(judgement):
    return RENDERERS["markdown"](judgement).partition("<details>")[0].count("| MUL_MAT, m=4096")


def test_two_boards_count_a_shape_once_and_share_a_table():
    judgement = judged(records.grid({("iq4_nl", 64): 6.1}), records.grid(SLOW))
    assert headline.title(judgement) == "🔴 Slower: 1 of 12 shapes, by 6.5×"
    assert headline.correctness(judgement) == "results correct (12/12 on both arms)"
    assert open_tables(judgement) == 1


def test_two_architectures_count_their_shapes_apart():
    judgement = judged(records.grid(SLOW), records.grid(SLOW), second_arch="gfx906")
    assert headline.title(judgement) == "🔴 Slower: 2 of 24 shapes, up to 6.5×"
    assert open_tables(judgement) == 2


def test_what_only_the_second_board_finds_is_counted_and_shown():
    judgement = judged(records.grid(SLOW), records.grid(SLOW | {("q4_0", 48): 2}))
    assert headline.title(judgement) == "🔴 Slower: 2 of 12 shapes, up to 6.5×"
    assert open_tables(judgement) == 2


def test_a_fault_on_one_board_is_not_hidden_by_the_other():
    judgement = judged([records.cell_record(n=64)], [records.cell_record(head="fail", n=64)])
    assert headline.title(judgement) == "❌ Broken: head fails 1 of 1 shape (wrong: 1)"


def test_a_build_alone_is_not_the_same_while_the_optional_card_gave_nothing():
    runners = [
        PlannedRunner("card", ["mul_mat"], "gfx1151", required=False),
        PlannedRunner("windows", [], "gfx1100", build_only=True),
    ]
    assert judge(records.run(records.part([], "windows"), runners=runners)).verdict == "unmeasured"
    failing = records.part([], "windows", builds={"base": Build("built"), "head": Build("failed")})
    assert judge(records.run(failing, runners=runners)).verdict == "broken"


def test_an_optional_build_only_runner_that_is_absent_spoils_nothing():
    runners = [
        PlannedRunner("linux", [], "gfx1151", build_only=True),
        PlannedRunner("windows", [], "gfx1100", build_only=True, required=False),
    ]
    assert judge(records.run(records.part([], "linux"), runners=runners)).verdict == "same"
