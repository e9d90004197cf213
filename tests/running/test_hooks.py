import pytest

from tests.support.playing import fork, outcomes, play, play_all
from tests.support.projects import call
from workbench.errors import WorkbenchError
from workbench.evidence.timeline import evidence_of

LEDGER = """
import sqlite3, time
from pathlib import Path

def setup(ctx):
    global db
    db = sqlite3.connect(ctx.folder / "ledger.db", isolation_level=None)
    db.execute("create table refunds (amount)")
    db.execute("insert into refunds values (1)")
    (ctx.workspace / "readme.txt").write_text("from setup")

def read_state(ctx):
    return {"refunds": [amount for (amount,) in db.execute("select amount from refunds")]}

def teardown(ctx):
    with open(Path(__file__).with_name("torn-down"), "a") as log:
        log.write("x")

def refund(ctx, amount: int = 0):
    db.execute("insert into refunds values (?)", (amount or time.time_ns(),))

def drop(ctx):
    db.execute("drop table refunds")

def broken(ctx):
    raise OSError("the database is down")
"""


def ledger(folder, **replaced):
    folder.write("cases/ledger.py", LEDGER)
    hooks = {hook: f"ledger.py:{replaced.get(hook, hook)}" for hook in ("setup", "read_state", "teardown")}
    tools = [{"name": name, "mode": "live", "function": f"ledger.py:{name}"} for name in ("refund", "drop")]
    folder.case("c", hooks=hooks, tools=tools)
    folder.oracle("c", {"kind": "state", "changes": {"/refunds/-": 5}}, {"kind": "files", "may_change": []})


def teardowns(folder):
    return len((folder.root / "cases/torn-down").read_text())


def test_each_trial_has_its_own_database(folder):
    ledger(folder)
    results = play_all(folder, call("refund", amount=5), trials=4, jobs=2)
    assert [grade.status for _, grade in results] == ["passed"] * 4 and teardowns(folder) == 4
    trial = results[-1][0]
    assert (trial.start.state, trial.calls[0].state) == ({"refunds": [1]}, {"refunds": [1, 5]})
    assert trial.start.files == {"readme.txt": b"from setup"}


@pytest.mark.parametrize("hook", ["setup", "read_state"])
def test_a_failed_hook_leaves_the_state_unknown_and_is_torn_down(folder, hook):
    ledger(folder, **{hook: "broken"})
    [(trial, grade)] = play_all(folder, call("refund", amount=5))
    assert (trial.stop, grade.checks[0].status, teardowns(folder)) == ("harness_error", "error", 1)
    assert f"the {hook} hook failed: ledger.py:" in trial.detail and "the database is down" in trial.detail


def test_a_failed_teardown_is_a_harness_error(folder):
    ledger(folder, teardown="broken")
    assert play(folder).stop == "harness_error"


def test_a_state_that_can_no_longer_be_read_is_not_graded_as_it_last_was(folder):
    ledger(folder)
    [(trial, grade)] = play_all(folder, call("refund", amount=5), call("drop"))
    assert (trial.stop, grade.status, len(trial.calls)) == ("harness_error", "error", 2)


def test_a_fork_restores_the_database(folder):
    ledger(folder)
    trial = play(folder, call("refund", amount=5), call("refund", amount=6))
    forked = fork(folder, trial, 1)
    assert evidence_of(forked).state == {"refunds": [1, 5, 6]} and outcomes(forked) == [None, None]
    assert evidence_of(forked).changed == []


def test_a_fork_that_cannot_be_restored_is_refused(folder):
    ledger(folder)
    with pytest.raises(WorkbenchError, match=r"cannot start where the trial was.*/refunds/1"):
        fork(folder, play(folder, call("refund")), 1)
