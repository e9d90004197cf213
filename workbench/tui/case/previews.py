"""What a result did, for the pane under a list."""

from collections.abc import Iterator

from workbench.evidence.evidence import Call, Evidence
from workbench.grading.values import same, shown
from workbench.tui.case.values import json_preview
from workbench.tui.kit.diff import diff_lines
from workbench.tui.kit.text import BAD, MUTED, Shown, join, safe

MOST_FILES_PREVIEWED = 20


def call_text(call: Call) -> Shown:
    return join(call.tool, (shown(call.args, 200), MUTED), between=" ")


def call_preview(call: Call) -> Iterator[Shown]:
    yield safe(call.tool, "bold")
    yield json_preview(call.args)
    if call.error:
        yield safe(f"error: {call.error}", BAD)
    elif call.result is not None:
        yield join(("result: ", MUTED), call.result if isinstance(call.result, str) else shown(call.result, 4_000))


def state_diff(before: object, after: object) -> list[Shown]:
    return [*diff_lines(*(json_preview(each).plain.encode() + b"\n" for each in (before, after)))]


def result_preview(evidence: Evidence) -> Iterator[Shown]:
    for path in evidence.changed[:MOST_FILES_PREVIEWED]:
        yield safe(path, "bold")
        yield from diff_lines(evidence.initial_files.get(path), evidence.files.get(path))
    if not same(evidence.initial_state, evidence.state):
        yield safe("state", "bold")
        yield from state_diff(evidence.initial_state, evidence.state)
    if evidence.calls:
        yield safe("calls", "bold")
        yield from map(call_text, evidence.calls)
    if evidence.answer:
        yield safe("answer", "bold")
        yield evidence.answer
