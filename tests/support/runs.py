"""Runs sessions for tests, in this process or through the command line."""

import asyncio
import json
import sys
from collections import Counter
from pathlib import Path

from click.testing import CliRunner

from workbench.cli import main
from workbench.evidence.timeline import Timeline
from workbench.running.planning import choose_cases, resume_run, start_run
from workbench.running.run import RunOptions
from workbench.store.catalog import create_session, find_session, open_session
from workbench.store.manifest import Manifest, PlannedCase

WORKBENCH = str(Path(sys.executable).with_name("workbench"))


def run_session(folder, agent, *cases, trials=1, name=None, listener=None, supervisor=None, jobs=1, **options):
    """Runs it to its end and opens it. It is named after the agent by default."""
    project = folder.load()
    chosen = choose_cases(project, agent, cases)
    run = start_run(project, agent, chosen, trials, RunOptions(jobs=jobs, **options), name or agent)
    asyncio.run(run.execute(listener, supervisor))
    return open_session(folder.root, run.name)


def resume_session(folder, name):
    run = resume_run(folder.load(), find_session(folder.root, name), RunOptions(jobs=1))
    asyncio.run(run.execute())
    return open_session(folder.root, name)


def only_trial(session):
    [row] = session.rows()
    return session.trial(row)


def outcomes(session):
    return [(row.stop, row.grade.status) for row in session.rows()]


def cli(folder, *words):
    return CliRunner().invoke(main, ["-C", str(folder.root), *map(str, words)], catch_exceptions=False)


def cli_json(folder, *words):
    result = cli(folder, *words, "--json")
    assert result.exit_code != 2, result.stderr
    return json.loads(result.stdout)


def store_trials(root, name, trials, grade=None, **manifest):
    """A session of ready-made trials, given in the order of their cases and numbers."""
    planned = Counter(trial.case for trial in trials)
    cases = {case: PlannedCase(trials=count) for case, count in planned.items()}
    with create_session(root, name, Manifest(agent="made-up", cases=cases, **manifest)) as session:
        for slot, trial in enumerate(trials):
            trial_id = session.add_trial(slot, Timeline(trial))
            if grade:
                session.add_grade(trial_id, grade)
        session.commit()
