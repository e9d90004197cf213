"""Runs `command` and `python` agents for tests."""

import json
from textwrap import dedent

from tests.support.runs import only_trial, run_session
from workbench.evidence.events import ModelStep, Note

STUB = {"name": "refund.create", "description": "Pay it back.", "mode": "stub", "response": {"id": "R1"}}


def trial_of(folder, supervisor=None, **agent):
    """One trial of the project's one case."""
    name = folder.agent(f"agent{len(folder.settings['agents'])}", **agent)
    with run_session(folder, name, supervisor=supervisor) as session:
        return only_trial(session)


def command_trial(folder, *command, **keys):
    return trial_of(folder, kind="command", command=list(command), **keys)


def shell_trial(folder, line, **keys):
    return command_trial(folder, "sh", "-c", line, **keys)


def python_trial(folder, source, **keys):
    folder.write("mine.py", dedent(source))
    return trial_of(folder, kind="python", function="mine.py:run", **keys)


def said(trial):
    """The answer of an agent that ran to its end and answers in JSON."""
    assert trial.stop is None, (trial.detail, notes(trial))
    return json.loads(trial.answer)


def notes(trial):
    return "\n".join(event.text for event in trial.events if isinstance(event, Note))


def model_steps(trial):
    return [event for event in trial.events if isinstance(event, ModelStep)]


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in (folder.root / "sessions").rglob("*") if path.is_file())
