import pytest
from support.github_server import Fault
from support.project import CONFIG
from support.workflow import either_gate, push_event


@either_gate
def test_a_regression_goes_from_push_to_comment_check_and_label(github, workflow, project, propose):
    head = propose({"type=iq4_nl n=64": 6.5})
    base, _ = project.first, project.commit({"type=q4_0": 3})  # main has moved on since
    number = github.open_pull(head)
    planned = workflow.push(number)
    assert "Measuring" in github.said(number)[0]
    assert github.check(head)["status"] == "in_progress"
    workflow.bench(planned)
    reported = workflow.report(planned)
    [comment] = github.said(number)
    assert "Slower: 1 of 4 shapes, by 6.5×" in comment
    assert f"`{base[:8]}` → `{head[:8]}`" in comment
    assert "Measuring" not in comment
    assert [check["conclusion"] for check in github.checks.values()] == ["failure"]
    assert github.issues[number]["labels"] == ["kerneldelta: slower"]
    assert reported.code == 0
    assert reported.outputs["verdict"] == "slower"
    assert "6.5×" in reported.summary
    assert "6.5×" in (workflow.folder / "report/report.md").read_text()


def test_the_config_of_a_pull_request_is_not_used(github, workflow, propose):
    head = propose({"n=64": 1.5}, {"kerneldelta.toml": "threshold = 90\n"})
    planned = workflow.push(github.open_pull(head))
    workflow.bench(planned)
    assert workflow.report(planned).outputs["verdict"] == "slower"


@either_gate
def test_a_new_compile_error_is_annotated_once(github, workflow, propose):
    head = propose(files={"build.sh": "echo \"$PWD/src/mmq.cuh:12:3: error: no 'tile<8>'\"; exit 1"})
    number = github.open_pull(head)
    planned = workflow.push(number)
    workflow.bench(planned)
    github.faults.append(Fault("checks/update" if workflow.gate == "check" else "checks/create", stored=True))
    workflow.report(planned)
    [annotation] = github.check(head)["annotations"]
    assert annotation["path"] == "src/mmq.cuh"
    assert annotation["start_line"] == 12
    assert "bench-local-1/logs/build-head.log" in github.said(number)[0]
    assert "tile<8>" in (workflow.folder / "bench-local-1/logs/build-head.log").read_text()


def test_a_runner_that_is_set_up_wrongly_says_so_in_the_comment(github, workflow, project, propose):
    project.configure(replace=("sh build.sh", "sh ${NOWHERE}/build.sh"))
    number = github.open_pull(head := propose())
    workflow.bench(planned := workflow.push(number))
    workflow.report(planned)
    assert "NOWHERE" in github.said(number)[0]
    assert github.check(head)["conclusion"] == "failure"


def test_only_a_turn_for_the_worse_posts_anew(github, workflow, project, propose):
    project.configure('[github]\nnotify = ["@owner"]')
    number, seen = github.open_pull(propose()), []
    github.issues[number]["labels"].append("bug")
    for slowdown in (1, 1, 2, 3, 1, 2, 1):
        github.push(number, propose())
        planned = workflow.push(number)
        before = set(github.comments)
        workflow.finish(planned, slowdown)
        [comment] = github.said(number)
        seen.append((set(github.comments) != before, "@owner" in comment))
    assert [posted for posted, _ in seen] == [False, False, True, False, False, True, False]
    assert [named for _, named in seen] == [False, False, True, True, False, True, False]
    assert comment.count("- [`") == 5
    assert github.issues[number]["labels"] == ["bug", "kerneldelta: same"]


@pytest.mark.parametrize("pushed_again", [False, True])
@either_gate
def test_a_late_result_never_replaces_a_newer_one(github, workflow, propose, pushed_again):
    number = github.open_pull(propose())
    early = workflow.push(number)
    if pushed_again:
        github.push(number, propose())
    workflow.finish(workflow.push(number))
    workflow.finish(early, slowdown=2)
    shown, _, earlier = github.said(number)[0].partition("Earlier runs")
    assert "Same" in shown
    assert "Slower" not in shown
    assert "Slower" in earlier
    assert github.check(github.head(number))["conclusion"] == "success"
    assert github.issues[number]["labels"] == ["kerneldelta: same"]
    assert all(check["status"] == "completed" for check in github.checks.values())


def test_an_event_for_a_head_that_has_gone_starts_nothing(github, workflow, propose):
    event = push_event(github, number := github.open_pull(propose()))
    github.push(number, propose())
    assert not workflow.plan("pull_request", event).outputs


@either_gate
def test_an_unrelated_change_gets_no_job_no_comment_and_a_check_that_passes(
    github, workflow, project, propose
):
    project.configure(before='paths = ["/src/**", "!*.md"]\n')
    number = github.open_pull(head := propose(files={"src/README.md": "words"}))
    assert not workflow.push(number).outputs
    assert not github.said(number)
    assert github.check(head)["conclusion"] == "skipped"
    assert workflow.command(number, "/bench").jobs == ["bench-local-1"]


def test_a_push_that_takes_the_change_back_takes_the_label_off(github, workflow, project, propose):
    project.configure(before='paths = ["/src/**"]\n')
    number = github.open_pull(propose())
    workflow.finish(workflow.push(number), slowdown=2)
    github.push(number, propose(files={"README.md": "words"}))
    workflow.push(number)
    assert "is not measured" in github.said(number)[0]
    assert not github.issues[number]["labels"]


def test_a_file_that_moves_out_of_the_paths_counts(github, workflow, project):
    project.configure(before='paths = ["/probe.py"]\n')
    project.commit()
    project.git("switch", "--create", "topic")
    project.git("mv", "probe.py", "elsewhere.py")
    assert workflow.push(github.open_pull(project.commit())).jobs


@either_gate
def test_an_advisory_bot_does_not_fail_the_check(github, workflow, project, propose):
    project.configure('[github]\nblocking = false\nlabel = ""')
    number = github.open_pull(head := propose())
    workflow.finish(workflow.push(number), slowdown=2)
    assert github.check(head)["conclusion"] == "neutral"
    assert not github.issues[number]["labels"]


def test_a_copied_marker_is_not_taken_for_ours_even_among_many_comments(github, workflow, propose):
    number = github.open_pull(propose())
    for _ in range(120):
        github.comment(number, "chatter")
    planned = workflow.push(number)
    copy = github.comment(number, text := github.said(number)[0], "contributor")
    workflow.finish(planned)
    assert github.comments[copy]["body"] == text
    assert len(github.said(number)) == 1


@pytest.mark.parametrize(
    "fault",
    [{"status": 502}, {"status": 502, "stored": True}, {"status": None, "stored": True}, {"status": 429}],
)
@either_gate
def test_faults_end_with_one_comment_and_one_check(github, workflow, propose, fault):
    number = github.open_pull(propose())
    opens, closes = ("checks/create", "checks/update")
    if workflow.gate == "status":
        opens, closes = ("repos/create-commit-status", "checks/create")
    github.faults += [Fault(name, **fault) for name in ("issues/create-comment", opens)]
    planned = workflow.push(number)
    others = ["issues/create-comment", "issues/delete-comment", "issues/add-labels", closes]
    reads = ["actions/download-artifact", "actions/list-jobs-for-workflow-run"]
    github.faults += [Fault(name, **fault) for name in others]
    github.faults += [Fault(name, fault["status"]) for name in reads]
    assert workflow.finish(planned, slowdown=2).code == 0
    github.faults.append(Fault("issues/update-comment", **fault))
    workflow.command(number, "/bench accept fine")
    assert not any(fault.times for fault in github.faults)
    [comment] = github.said(number)
    assert "Slower" in comment
    assert [check["conclusion"] for check in github.checks.values()] == ["failure", "success"]


@pytest.mark.parametrize("permission", ["pull-requests", "checks"])
@either_gate
def test_a_missing_permission_is_named_and_the_report_stays_in_the_summary(
    github, workflow, propose, permission
):
    planned = workflow.push(github.open_pull(propose()))
    if workflow.gate == "status":
        permission = permission.replace("checks", "statuses")
    github.tokens["report"][permission] = "read"
    reported = workflow.finish(planned, slowdown=2)
    assert reported.code == 2
    assert f"`{permission}: write`" in reported.err
    assert "Slower" in reported.summary


def test_a_report_that_cannot_see_the_jobs_fails_the_check(github, workflow, propose):
    planned = workflow.push(github.open_pull(head := propose()))
    del github.tokens["report"]["actions"]
    assert "`actions: read`" in workflow.finish(planned).err
    assert github.check(head)["conclusion"] == "failure"


def test_outside_a_workflow_the_steps_say_what_is_missing(kd, tmp_path):
    assert "GITHUB_EVENT_NAME is not set" in kd("ci", "plan").err
    assert "KERNELDELTA_PLAN is not set" in kd("ci", "report", "--out", tmp_path).err


def test_a_whole_run_s_regression_is_shown_over_a_later_partial_run(github, workflow, propose):
    number = github.open_pull(propose())
    whole, part = workflow.push(number), workflow.command(number, "/bench n=48")
    workflow.finish(part)
    workflow.finish(whole, slowdown=6)
    assert "Slower" in github.said(number)[0].partition("Earlier runs")[0]


def test_a_push_back_to_an_unrelated_head_takes_the_label_off(github, workflow, project, propose):
    project.configure(before='paths = ["/src/**"]\n')
    workflow.push(number := github.open_pull(first := propose(files={"README.md": "words"})))
    github.push(number, propose())
    workflow.finish(workflow.push(number), slowdown=2)
    github.push(number, first)
    workflow.push(number)
    assert "is not measured" in github.said(number)[0]
    assert github.issues[number]["labels"] == []


@either_gate
def test_a_fork_that_was_unrelated_to_its_first_base_needs_a_command_for_its_next(github, workflow, project):
    project.configure(before='paths = ["/src/**"]\n')
    project.commit()
    project.git("switch", "--create", "lower")
    project.commit(files={"src/mmq.cuh": "slow"})
    project.git("switch", "--detach")
    number = github.open_pull(head := project.commit(files={"README.md": "words"}), base="lower", fork=True)
    for base, conclusion in (("lower", "skipped"), ("main", "action_required")):
        github.pulls[number]["base"] = base
        workflow.after_run(number)
        assert github.check(head)["conclusion"] == conclusion


@either_gate
def test_a_bad_config_fails_the_check_and_can_be_mended(github, workflow, project, propose):
    project.configure(before='paths = ["/src/**"]\n')
    workflow.push(github.open_pull(typo := propose(files={"kerneldelta.toml": "treshold = 3"})))
    assert "did you mean 'threshold'" in github.check(typo)["output"]["summary"]
    project.git("merge", typo)
    number = github.open_pull(mend := propose(files={"kerneldelta.toml": CONFIG}))
    assert workflow.push(number).code == 2
    assert github.check(mend)["conclusion"] == "failure"
    workflow.command(number, f"/bench accept {mend} mends the config")
    assert github.check(mend)["conclusion"] == "success"


@either_gate
def test_a_merge_queue_gets_its_check(github, workflow, propose):
    workflow.plan("merge_group", {"merge_group": {"head_sha": (head := propose())}})
    assert github.check(head)["conclusion"] == "skipped"


def test_a_deleted_fork_is_no_fault(github, workflow):
    assert workflow.plan("workflow_run", {"workflow_run": {"head_repository": None}}).code == 0
