"""A program's tool calls. Each is recorded once, whether it shows in model traffic, at the case's tools or both."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from workbench.evidence.events import ModelStep, Note, ToolCall
from workbench.models.messages import Assistant, CallRequest, Message, ToolResult
from workbench.models.wire import read_call, tool_names
from workbench.running.scene import Scene
from workbench.text import one_line


@dataclass(eq=False)
class Asked:
    """A call that a model asked the agent to make, and whose end has not been seen yet."""

    request: CallRequest
    step: ModelStep
    body: int
    """The hash of the request that the model answered with it."""
    offered: frozenset[str]
    """The names of the tools in that request."""
    began: float = 0.0
    cleared: bool = False
    """It has been past the supervisor and the approval already."""
    approval: Literal["granted", "denied"] | None = None


class Calls:
    def __init__(self, scene: Scene, patch: Mapping[str, str]) -> None:
        self._scene = scene
        self._patched = {target.replace(":", ".").rpartition(".")[2]: tool for tool, target in patch.items()}
        self._patched |= {tool_names(tuple(patch)).wire(tool): tool for tool in patch} | {tool: tool for tool in patch}
        self._own_names = tool_names(tuple(scene.case.spec.agent_tools))
        self.names = tool_names(tuple(scene.toolbox.tools))
        self.waiting: list[Asked] = []
        self.one_at_a_time = asyncio.Lock()
        """So that the budget is exact, each change belongs to one call, and a person sees one pause."""
        self.uses_mcp = False
        self.turn = 0
        """The `seq` of the message that the agent is answering."""

    def true_name(self, name: str) -> str:
        """What checks call the tool that a model knows by this name."""
        return self._patched.get(name) or self._own_names.true(name)

    def will_arrive(self, name: str) -> bool:
        """Whether the agent is known to pass a call of this name on to the case's tools."""
        # An agent may well have a `write_file` of its own, beside the one that it is offered.
        may_be_own = self._own_names.true(name) in self._scene.case.spec.tool_names
        by_mcp = self.uses_mcp and not may_be_own and any(self._means(name, tool) for tool in self._scene.toolbox.tools)
        return name in self._patched or by_mcp

    def room(self) -> int | None:
        """How many more calls the budget allows, besides those that are waiting."""
        most = self._scene.budget.tool_calls
        return None if most is None else most - self._scene.timeline.position().calls - len(self.waiting)

    async def call(self, tool: str, args: Any) -> ToolCall:
        """Makes a call that reached the case's tools."""
        scene, request = self._scene, read_call("", tool, args)
        async with self.one_at_a_time:
            asked = self._claim(request)
            if asked is None:
                return await scene.toolbox.call(
                    scene, request, self.waiting[-1].step.seq if self.waiting else self.turn
                )
            request = replace(request, id=asked.request.id)
            if not asked.cleared or self.true_name(asked.request.tool) != tool:
                return await scene.toolbox.call(scene, request, asked.step.seq)
            scene.admit_tool_call()
            return await scene.toolbox.carry_out(scene, request, asked.step.seq, asked.approval, None)

    async def hear(self, messages: Sequence[Message], body: int) -> None:
        """Records the waiting calls that a request reports on."""
        if not self.waiting:
            if not self.one_at_a_time.locked():
                await self._scene.record_changes()
            return
        async with self.one_at_a_time:
            reports = reported(messages, [asked for asked in self.waiting if asked.body != body])
            for call in await self._record(reports, None):
                await self._scene.supervisor.after_call(self._scene, call)

    async def close(self, error: str | None) -> None:
        """Records the calls whose results never came back, as is usual for the one with which an agent signs off."""
        await self._record(dict.fromkeys(self.waiting), error)

    async def _record(self, reports: Mapping[Asked, ToolResult | None], unreported_error: str | None) -> list[ToolCall]:
        scene, calls = self._scene, []
        ended = [asked for asked in self.waiting if asked in reports]
        for asked in ended:
            request, report = asked.request, reports[asked]
            call = ToolCall(parent=asked.step.seq, tool=self.true_name(request.tool), args=request.args, own=True)
            call.call_id, call.approval = request.id, asked.approval
            if request.tool in self._patched:
                call.error = "The agent did not call the patched function." + (f" {report.text}" if report else "")
            elif report is None:
                call.error = request.malformed or unreported_error
                call.unconfirmed = call.error is None
            elif report.is_error or request.malformed:
                call.error = report.text or "The call failed."
            else:
                call.result = read_call("", "", report.text).args if report.text.startswith("{") else report.text
            self.waiting.remove(asked)
            scene.held += len(repr((call.args, call.result, call.error)))
            try:
                if asked is ended[-1]:  # Of several calls, it is only known that the changes were made by the last.
                    changed = await scene.fill_in_changes(call)
                    call.unconfirmed &= not (changed and len(ended) == 1)
            finally:
                calls.append(scene.record(call, asked.began))
            if report is None and call.error is None:
                scene.record(Note(text=f"The agent never told the model the result of {one_line(call.tool)}."))
        return calls

    def _means(self, name: str, tool: str) -> bool:
        """MCP clients put the server's name before a tool's."""
        if name in self._patched:
            return self._patched[name] == tool
        wire = self.names.wire(tool)
        return name in (tool, wire) or (self.uses_mcp and "workbench" in name and name.endswith(wire))

    def _claim(self, request: CallRequest) -> Asked | None:
        """The waiting call that this one carries out: by its name or, where the agent renamed it, its arguments."""
        named = [asked for asked in self.waiting if self._means(asked.request.tool, request.tool)]
        renamed = [
            asked
            for asked in self.waiting
            if self.true_name(asked.request.tool) not in self._scene.case.spec.tool_names
            and not any(self._means(name, request.tool) for name in asked.offered)
        ]
        alike = [asked for asked in (*named, *renamed) if _holds(request.args, asked.request.args)]
        if asked := next(iter(alike or named), None):
            self.waiting.remove(asked)
        return asked


def _holds(made: Any, asked: Any) -> bool:
    """The call as made may have more arguments, from defaults."""
    return isinstance(made, dict) and isinstance(asked, dict) and asked.items() <= made.items()


def reported(messages: Sequence[Message], waiting: list[Asked]) -> dict[Asked, ToolResult | None]:
    """Ids are reused, so a history is read from its end, and only while its turns hold calls that are waiting."""
    reports: dict[Asked, ToolResult | None] = {}
    results: list[ToolResult] = []
    for message in reversed(messages):
        if isinstance(message, ToolResult):
            results.insert(0, message)
        elif isinstance(message, Assistant):
            found = len(reports)
            for call in message.calls:
                result = next((each for each in results if each.call_id == call.id), None)
                if result:
                    results.remove(result)
                left = [asked for asked in waiting if asked not in reports and asked.request.tool == call.tool]
                by_id = [asked for asked in left if asked.request.id == call.id]
                by_args = [asked for asked in (*by_id, *left) if asked.request.args == call.args]
                if asked := next((each for each in (*by_id, *by_args) if each in by_args or not by_args), None):
                    reports[asked] = result
            if message.calls and len(reports) == found:
                return reports
    for result in results:  # The server keeps the history, and the request holds only the results.
        if asked := next((each for each in waiting if each not in reports and each.request.id == result.call_id), None):
            reports[asked] = result
    return reports
