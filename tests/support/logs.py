"""Small logs in each format, and what an import made of them."""

import json

from workbench.exchange.importing import import_log
from workbench.store.catalog import open_session


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def asks(tool, call_id="c1", **args):
    call = {"id": call_id, "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def gives(result, call_id="c1"):
    return {
        "role": "tool",
        "tool_call_id": call_id,
        "content": result if isinstance(result, str) else json.dumps(result),
    }


CHAT = [user("Where is order 7?"), asks("lookup", order=7), gives({"city": "Lyon"}), assistant("In Lyon.")]


def lines(*records):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in records)


def imported(folder, content, form=None, file="log.json"):
    """The opened session. Content that is not text or bytes is written as JSON."""
    path = folder.write(file, content if isinstance(content, str | bytes) else json.dumps(content, indent=1))
    return open_session(folder.root, import_log(folder.root, path, form).session)


def trials_of(session):
    with session:
        return [session.trial(row) for row in session.rows()]


def calls_of(trial):
    return [(call.tool, call.args, call.result, call.error) for call in trial.calls]
