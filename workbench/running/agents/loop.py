"""The built-in tool loop: ask, make the calls, and ask again, until there is an answer."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable

from workbench.evidence.events import ModelStep, UserMessage
from workbench.models.messages import Assistant, CallRequest, Message, User
from workbench.running.agents.driver import Driver
from workbench.running.conversation import conversation, exchange, turns_left
from workbench.running.scene import Scene

Replier = Callable[[list[Message], ModelStep], Awaitable[Assistant]]
"""Gets the next reply to a conversation, and notes on the step what it cost."""


class LoopDriver(Driver):
    @abstractmethod
    def replier(self, scene: Scene) -> Replier:
        """A source of replies for one trial."""

    async def play(self, scene: Scene) -> None:
        events = scene.trial.events
        messages, turns = conversation(events), turns_left(scene.case.spec, events)
        turn = next(event.seq for event in reversed(events) if isinstance(event, UserMessage))
        reply_to = self.replier(scene)
        answered = isinstance(messages[-1], Assistant)
        while not answered or turns or scene.inbox:
            if answered and not scene.inbox:
                turn = self._say(scene, messages, UserMessage(text=turns.pop(0)))
            while scene.inbox:
                turn = self._say(scene, messages, UserMessage(text=scene.inbox.pop(0), by_person=True))
            step, requests = await self._ask(scene, reply_to, messages, turn)
            answered = not requests
            scene.trial.answer = step.text if answered and not turns else ""
            scene.check_spending()
            messages += exchange(step, [await scene.toolbox.call(scene, request, step.seq) for request in requests])

    def _say(self, scene: Scene, messages: list[Message], message: UserMessage) -> int:
        messages.append(User(scene.record(message).text))
        return message.seq

    async def _ask(
        self, scene: Scene, reply_to: Replier, messages: list[Message], turn: int
    ) -> tuple[ModelStep, tuple[CallRequest, ...]]:
        scene.admit_model_request()
        scene.announce("the model")
        began, step = scene.elapsed(), ModelStep(parent=turn)
        try:
            reply = await reply_to(messages, step)
        except BaseException as error:
            step.error = str(error) or "The trial ended before the model replied."
            scene.record(step, began)
            raise
        step.text, step.native = reply.text, reply.native
        step.calls = [{"id": call.id, "tool": call.tool, "args": call.args} for call in reply.calls]
        return scene.record(step, began), reply.calls
