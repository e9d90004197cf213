"""Runs a project's cases in this process, and gives back what was stored."""

import asyncio

from workbench.running.planning import fork_run, start_run
from workbench.running.run import RunOptions
from workbench.store.catalog import open_session


def stored(folder, name):
    with open_session(folder.root, name) as session:
        return [(session.trial(row), row.grade) for row in session.rows()]


def start(folder, *steps, trials=1, agent=None, **options):
    agent = agent or folder.script("scripted", *steps, {"answer": "Done."})
    project = folder.load()
    return start_run(project, agent, project.select(), trials, RunOptions(**options))


def play_all(folder, *steps, listener=None, **options):
    """Each trial of a script with these steps, with its grade."""
    run = start(folder, *steps, **options)
    asyncio.run(run.execute(listener))
    return stored(folder, run.name)


def play(folder, *steps, **options):
    [(trial, _)] = play_all(folder, *steps, **options)
    return trial


def fork(folder, trial, step):
    """Of a trial of the project's newest session."""
    newest = max((folder.root / "sessions").glob("*/session.toml"), key=lambda file: file.stat().st_mtime_ns)
    with open_session(folder.root, newest) as source:
        run = fork_run(folder.load(), source, trial, step, RunOptions())
    asyncio.run(run.execute())
    return stored(folder, run.name)[0][0]


def outcomes(trial):
    return [call.error or call.result for call in trial.calls]
