"""The model steps of a trial at the gateway: what the budget admits, what is recorded, and whose fault a failure is."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from workbench.evidence.events import ModelStep, Note, Retry
from workbench.evidence.requests import last_request, request_difference
from workbench.models.diagnosis import Fault
from workbench.models.messages import Reply
from workbench.models.wire import Json
from workbench.running.agents.calls import Calls
from workbench.running.agents.model import note_usage
from workbench.running.scene import Scene, Stopped

# So many failures in a row end the trial, however patiently the agent would go on.
MOST_FAILURES, MOST_SETUP_FAILURES = 50, 3
_NO_USAGE = 'Tokens and cost are unknown. A stream reports them if asked, with stream_options={"include_usage": true}.'
_UNCOUNTED = "The agent asked for embeddings. They count toward no budget, and are not in its tokens or cost."


@dataclass
class _Failure:
    fault: Fault
    sent: Json
    at: float
    retried: bool = False


class Steps:
    def __init__(self, scene: Scene, calls: Calls) -> None:
        self._scene, self._calls = scene, calls
        self._previous = last_request(scene.trial.events)
        self._under_way = 0
        self._one_ended = asyncio.Event()
        self._failures: list[_Failure] = []
        """Those that no later request has made good."""
        self._embedding_fault: Fault | None = None
        self._noted: set[str] = set()
        self._has_replied = False
        self.has_been_asked = False
        self.overdrawn: Stopped | None = None
        """A reply asked for more calls than the budget had room for, and the agent is making the rest."""

    @asynccontextmanager
    async def admitted(self, sent: Json) -> AsyncIterator[float]:
        """Room in the budget for one request, and the time at which it begins."""
        scene = self._scene
        self.has_been_asked = True
        while self._must_wait():
            self._one_ended.clear()
            await self._one_ended.wait()
        if stopped := scene.stopped or self.overdrawn:
            raise stopped
        scene.admit_model_request()
        if failure := next((each for each in self._failures if not each.retried), None):
            failure.retried = True
            wait = round(scene.elapsed() - failure.at, 3)
            attempt = self._failures.index(failure) + 1
            scene.record(Retry(parent=self._calls.turn, attempt=attempt, reason=failure.fault.reason, wait=wait))
        scene.announce("the model")
        began = scene.elapsed()
        self._under_way += 1
        try:
            yield began
        except asyncio.CancelledError:
            self._record(ModelStep(error="The trial ended before the model replied."), sent, began)
            raise
        finally:
            self._under_way -= 1
            self._one_ended.set()

    def replied(self, reply: Reply, began: float) -> ModelStep:
        message = reply.message
        step = ModelStep(text=message.text, native=message.native)
        step.calls = [
            {"id": each.id, "tool": self._calls.true_name(each.tool), "args": each.args} for each in message.calls
        ]
        note_usage(step, reply)
        standing = [failure for failure in self._failures if failure.at > began]
        step.retries, self._failures = len(self._failures) - len(standing), standing
        self._has_replied, self._embedding_fault = True, None
        self._record(step, reply.sent, began)
        if reply.input_tokens is None and reply.sent.get("stream") and "stream_options" not in reply.sent:
            self._note_once(_NO_USAGE)
        return step

    def embedded(self, fault: Fault | None) -> None:
        """Embeddings are no model step, but an agent cannot go on without them either."""
        self._embedding_fault = fault
        self._note_once(_UNCOUNTED)

    def failed(self, fault: Fault, sent: Json) -> None:
        """A failed request is not charged."""
        self._failures.append(_Failure(fault, sent, self._scene.elapsed()))
        latest = self._failures[-MOST_SETUP_FAILURES:]
        if len(self._failures) >= MOST_FAILURES or sum(bool(each.fault.fix) for each in latest) == MOST_SETUP_FAILURES:
            refused = Stopped("agent_crashed", f"{len(self._failures)} requests in a row were refused. {fault.reason}")
            raise self._outage() or refused

    def take_the_blame(self, ending: BaseException) -> None:
        """An agent that crashes or runs out of time for want of a reply is not at fault."""
        if not self._scene.stopped and getattr(ending, "stop", "agent_crashed") == "agent_crashed":
            self._scene.stopped = self.overdrawn or self._outage() or _lost_to(self._embedding_fault)
        self._note_failures()

    def end_turn(self) -> None:
        """Many agents exit as if all were well when they never got a reply."""
        stopped = self.overdrawn or (None if self._has_replied else self._outage())
        self._note_failures()
        if stopped:
            raise stopped

    def _must_wait(self) -> bool:
        """A request under way may fail and cost nothing, or use up all the tokens. Only its end tells."""
        budget = self._scene.budget
        is_full = self._scene.timeline.position().model_requests + self._under_way >= budget.model_requests
        return bool(self._under_way) and (is_full or budget.tokens is not None or budget.cost is not None)

    def _outage(self) -> Stopped | None:
        if not self._failures or not (stopped := _lost_to(self._failures[-1].fault)):
            return None
        last, self._failures = self._failures[-1], []
        if self._scene.timeline.position().model_requests + self._under_way < self._scene.budget.model_requests:
            self._record(ModelStep(error=stopped.detail), last.sent, last.at)
        return stopped

    def _note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._scene.record(Note(parent=self._calls.turn, text=text))

    def _note_failures(self) -> None:
        for failure in self._failures:
            if not failure.retried:
                self._scene.record(Note(parent=self._calls.turn, text=f"A request failed: {failure.fault.reason}"))
        self._failures = []

    def _record(self, step: ModelStep, sent: Json, began: float) -> ModelStep:
        step.parent, step.sent, self._previous = self._calls.turn, request_difference(self._previous, sent), sent
        self._scene.held += len(repr((step.sent, step.text, step.calls)))
        return self._scene.record(step, began)


def _lost_to(fault: Fault | None) -> Stopped | None:
    """None where the server refused the request for what it held, which is the agent's doing."""
    if fault is None or not (fault.passing or fault.fix):
        return None
    return Stopped("model_error", f"{fault.reason.rstrip('.')}. {fault.fix}".rstrip(), setup=bool(fault.fix))
