"""Evidence from a trial, at its end or as it stood after any event."""

from dataclasses import dataclass, replace
from typing import Any

from workbench.evidence.events import Change, Event, ModelStep, ToolCall, UserMessage
from workbench.evidence.evidence import Call, Evidence, Usage
from workbench.evidence.files import Files, with_changes
from workbench.evidence.trial import Trial

CHECKPOINT_EVERY = 32


@dataclass(slots=True)
class Position:
    """The running totals after some number of events."""

    files: Files
    state: Any
    events: int = 0
    calls: int = 0
    messages: int = 0
    model_requests: int = 0
    tokens: int | None = 0
    cost: float | None = 0.0
    seconds: float = 0.0

    def advance(self, event: Event) -> None:
        self.events += 1
        if event.inherited == "case":
            return
        self.seconds = max(self.seconds, event.at + event.seconds)
        if isinstance(event, ModelStep):
            self.model_requests += 1
            if self.tokens is None or event.input_tokens is None or event.output_tokens is None:
                self.tokens = None
            else:
                self.tokens += event.input_tokens + event.output_tokens
            self.cost = None if self.cost is None or event.cost is None else self.cost + event.cost
        elif isinstance(event, Change):
            self.files = with_changes(self.files, event.changes)
            self.state = self.state if event.state is None else event.state
            self.calls += isinstance(event, ToolCall)
        elif isinstance(event, UserMessage):
            self.messages += 1


class Timeline:
    """Follows a trial as it grows. Any step costs the same to reach, however long the trial is."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self._latest = Position(trial.start.files, trial.start.state)
        self._checkpoints: list[Position] = []
        self._calls: list[Call] = []
        self._messages: list[str] = []

    def position(self, events: int | None = None) -> Position:
        """The totals after the first `events` events, by default all so far. Do not change the result."""
        self._catch_up()
        if events is None or events >= self._latest.events:
            return self._latest
        if events < CHECKPOINT_EVERY:
            position = Position(self.trial.start.files, self.trial.start.state)
        else:
            position = replace(self._checkpoints[events // CHECKPOINT_EVERY - 1])
        for event in self.trial.events[position.events : events]:
            position.advance(event)
        return position

    def usage(self, events: int | None = None) -> Usage:
        start, position = self.trial.start, self.position(events)
        calls = None if start.unseen_tools or "calls" in start.unknown else position.calls
        seconds = self.trial.seconds if events is None and self.trial.ended else position.seconds
        if "usage" in start.unknown:
            return Usage(None, calls, None, None, seconds)
        return Usage(position.model_requests, calls, position.tokens, position.cost, seconds)

    def evidence(self, events: int | None = None) -> Evidence:
        """The whole trial or, given `events`, the trial after that many events and with no answer yet."""
        start, position = self.trial.start, self.position(events)
        return Evidence(
            prompt=start.prompt,
            files=position.files,
            initial_files=start.files,
            state=position.state,
            initial_state=start.state,
            calls=self._calls[: position.calls],
            answer=self.trial.answer if events is None else "",
            usage=self.usage(events),
            turns=self._messages[1 : position.messages],
            tools=start.tools,
            readonly_tools=start.readonly_tools,
            unseen_tools=start.unseen_tools,
            unknown=start.unknown if events is None else start.unknown - {"answer"},
        )

    def _catch_up(self) -> None:
        for event in self.trial.events[self._latest.events :]:
            self._latest.advance(event)
            if event.inherited != "case":
                if isinstance(event, ToolCall):
                    call = Call(event.tool, event.args, event.result, event.error, event.approval, event.unconfirmed)
                    self._calls.append(call)
                elif isinstance(event, UserMessage):
                    self._messages.append(event.text)
            if self._latest.events % CHECKPOINT_EVERY == 0:
                self._checkpoints.append(replace(self._latest))


def evidence_of(trial: Trial) -> Evidence:
    return Timeline(trial).evidence()
