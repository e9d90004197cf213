"""One vocabulary for every status: a glyph and a word, so that colour is never the only sign."""

from typing import NamedTuple

from rich.text import Text

from workbench.tui.kit.text import ACCENT, BAD, GOOD, INFO, MUTED, SPECIAL, WARN


class Mark(NamedTuple):
    symbol: str
    word: str
    style: str
    meaning: str

    @property
    def glyph(self) -> Text:
        """`✓`"""
        return Text.assemble((self.symbol, self.style))

    @property
    def text(self) -> Text:
        """`✓ passed`"""
        return Text.assemble((f"{self.symbol} {self.word}", self.style))


RUN = {
    "queued": Mark("·", "queued", MUTED, "not started yet"),
    "running": Mark("●", "running", ACCENT, "the agent is at work"),
    "paused": Mark("‖", "paused", WARN, "waiting for you"),
    "completed": Mark("✓", "completed", GOOD, "the agent gave its answer"),
    "error": Mark("✗", "error", BAD, "it stopped early; the stop says why"),
}
STOP = {
    "budget_exhausted": Mark("✗", "budget", BAD, "the agent used up its budget"),
    "timeout": Mark("✗", "timeout", BAD, "the agent ran out of time"),
    "agent_crashed": Mark("✗", "crashed", BAD, "the agent's program failed"),
    "model_error": Mark("!", "model error", WARN, "the model's server failed; not the agent's fault"),
    "harness_error": Mark("!", "harness error", WARN, "Workbench failed; not the agent's fault"),
    "cancelled": Mark("!", "cancelled", WARN, "a person stopped it"),
}
GRADE = {
    "passed": Mark("✓", "passed", GOOD, "every required check passed"),
    "failed": Mark("✗", "failed", BAD, "a required check failed"),
    "error": Mark("!", "error", WARN, "grading did not finish, so the result is unknown"),
    "pending": Mark("…", "pending", INFO, "awaits a person, or is not graded yet"),
}
SUCCESS = {
    True: Mark("✓", "yes", GOOD, "the run completed and the grade passed"),
    False: Mark("✗", "no", BAD, "the run or the grade fell short"),
}
GRADER = {
    "trusted": Mark("✓", "trusted", GOOD, "it judged every sample and mutant rightly"),
    "doubtful": Mark("?", "doubtful", WARN, "it passed wrong work or failed right work"),
    "unproven": Mark("○", "unproven", INFO, "it lacks a correct, wrong or equivalent sample"),
    "broken": Mark("✗", "broken", BAD, "it misjudged a sample, crashed or was flaky"),
    "unverified": Mark("·", "unverified", MUTED, "not verified yet"),
}
VERDICT = {
    "accepted": Mark("✓", "accepted", GOOD, "the release is allowed"),
    "rejected": Mark("✗", "rejected", BAD, "the evidence speaks against it"),
    "needs_spec": Mark("?", "needs spec", WARN, "a grader is not trusted"),
    "needs_evidence": Mark("○", "needs evidence", WARN, "trials are missing, lost or out of date"),
    "needs_review": Mark("…", "needs review", INFO, "a person has to look"),
}
CASE = {
    "invalid": Mark("!", "does not load", BAD, "choose it to read why; e edits the faulty line"),
    "marked": Mark("●", "marked", ACCENT, "part of the next run"),
    "draft": Mark("✎", "draft", WARN, "the right result is not confirmed yet"),
    "held_out": Mark("◇", "held out", SPECIAL, "left out of everyday runs; the gate requires it"),
    "flaky": Mark("~", "known flaky", WARN, "does not block the gate, safety aside"),
}

LEGEND: dict[str, list[Mark]] = {
    "Grader, beside each case": [*GRADER.values()],
    "Case": [*CASE.values()],
    "Run": [*RUN.values(), *STOP.values()],
    "Grade": [*GRADE.values()],
    "Success": [*SUCCESS.values()],
    "Gate": [*VERDICT.values()],
}


def run_mark(stop: str | None) -> Mark:
    """Of a run that has ended."""
    return STOP[stop] if stop else RUN["completed"]
