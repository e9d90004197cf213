"""Anthropic messages, read and written."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from workbench.models import wire
from workbench.models.failures import ReportedFailure
from workbench.models.messages import Assistant, Conversation, Message, Reply, ToolResult, ToolSchema, User
from workbench.models.wire import Json, ToolNames

NAME = "anthropic"
TITLE = "Anthropic messages"
_NATIVE_BLOCKS = ("thinking", "redacted_thinking")
_FINISHES = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
}
# For each kind of delta: the key that holds its piece, and the key of the block that the pieces make.
_DELTAS = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("signature", "signature"),
    "input_json_delta": ("partial_json", "input"),
}
_BLANK = "(empty)"  # The API refuses blank text.


def write_request(conversation: Conversation, names: ToolNames) -> Json:
    turns: list[Json] = []
    for message in wire.sendable(conversation.messages):
        role = "assistant" if isinstance(message, Assistant) else "user"
        blocks = _write_blocks(message, names)
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    if not turns or turns[0]["role"] != "user":
        turns.insert(0, {"role": "user", "content": _write_blocks(User(""), names)})
    tools = [
        {"name": names.wire(t.name), "description": t.description, "input_schema": wire.object_schema(t.parameters)}
        for t in conversation.tools
    ]
    return {"messages": turns, **wire.given(system=conversation.system, tools=tools)}


def _write_blocks(message: Message, names: ToolNames | None) -> list[Json]:
    if isinstance(message, User):
        return [{"type": "text", "text": message.text if message.text.strip() else _BLANK}]
    if isinstance(message, ToolResult):
        text = message.text if message.text.strip() or not message.is_error else _BLANK
        flag = {"is_error": True} if message.is_error else {}
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": text, **flag}]
    blocks: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    for call in message.calls:
        use: Json = {"type": "tool_use", "id": call.id, "name": names.wire(call.tool) if names else call.tool}
        blocks.append({**use, "input": wire.arguments_object(call)})
    return [*(wire.native_of(message, NAME) or []), *blocks] if blocks else []


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def read_request(body: Json) -> Conversation:
    messages: list[Message] = []
    for message in body["messages"]:
        blocks = _blocks(message["content"])
        if message["role"] == "assistant":
            messages.append(_read_assistant(blocks))
            continue
        messages += [
            ToolResult(str(block["tool_use_id"]), wire.text_of(block.get("content")), bool(block.get("is_error")))
            for block in blocks
            if block["type"] == "tool_result"
        ]
        if said := [block for block in blocks if block["type"] != "tool_result"]:
            messages.append(User(wire.text_of(said)))
    tools = tuple(
        ToolSchema(tool.get("name") or tool["type"], tool.get("description") or "", tool.get("input_schema") or {})
        for tool in body.get("tools") or []
    )
    return Conversation(wire.text_of(body.get("system")), tuple(messages), tools)


def _read_assistant(blocks: list[Json]) -> Assistant:
    text = "".join(wire.text_of(block["text"]) for block in blocks if block["type"] == "text")
    uses = (block for block in blocks if block["type"] == "tool_use")
    calls = tuple(wire.read_call(use.get("id"), use.get("name"), use.get("input")) for use in uses)
    native = [block for block in blocks if block["type"] in _NATIVE_BLOCKS]
    return Assistant(text, calls, {NAME: native} if native else None)


def read_response(body: Json) -> Reply:
    message, usage = _read_assistant(_blocks(body["content"])), body.get("usage") or {}
    fresh = wire.count(usage.get("input_tokens"))
    cached = wire.count(usage.get("cache_read_input_tokens")) or 0
    written = wire.count(usage.get("cache_creation_input_tokens")) or 0
    finish = str(body.get("stop_reason") or "stop")
    return Reply(
        message,
        model=wire.text_of(body.get("model")),
        input_tokens=None if fresh is None else fresh + cached + written,
        output_tokens=wire.count(usage.get("output_tokens")),
        cached_tokens=cached,
        cache_write_tokens=written,
        finish=wire.finish_of(message, _FINISHES.get(finish, finish)),
    )


def join_events(events: Iterable[Json]) -> Json:
    """The response body that a stream spells out."""
    body: Json = {}
    blocks: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        kind = event.get("type")
        if kind == "message_start":
            body = dict(event["message"])
        elif kind == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta" and event["delta"]["type"] in _DELTAS:
            source, target = _DELTAS[event["delta"]["type"]]
            pieces[event["index"], target].append(event["delta"][source])
        elif kind == "message_delta":
            usage = {**(body.get("usage") or {}), **wire.given(**event.get("usage") or {})}
            body |= {**event["delta"], "usage": usage}
    if not body.get("stop_reason"):
        raise ReportedFailure("the stream ended before the reply did")
    for (index, key), parts in pieces.items():
        start = blocks[index].get(key)
        blocks[index][key] = (start if isinstance(start, str) else "") + "".join(parts)
    return {**body, "content": list(blocks.values())}


def write_response(reply: Reply, stamp: str) -> Json:
    finish = wire.finish_word(reply, stop="end_turn", tool_calls="tool_use", length="max_tokens", refusal="refusal")
    return {
        "id": f"msg_{stamp}",
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": _write_blocks(reply.message, None),
        "stop_reason": finish,
        "stop_sequence": None,
        # This API cannot say that usage is unknown.
        "usage": {
            "input_tokens": max((reply.input_tokens or 0) - reply.cached_tokens - reply.cache_write_tokens, 0),
            "output_tokens": reply.output_tokens or 0,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": reply.cache_write_tokens,
        },
    }


def split_events(body: Json) -> list[Json]:
    """A stream that spells out the response body."""
    events: list[Json] = [{"type": "message_start", "message": {**body, "content": [], "stop_reason": None}}]
    for index, block in enumerate(body["content"]):
        start, deltas = dict(block), []
        for kind, (source, key) in _DELTAS.items():
            if key in block:
                start[key], piece = ({}, wire.encode(block[key]).decode()) if key == "input" else ("", block[key])
                deltas.append({"type": "content_block_delta", "index": index, "delta": {"type": kind, source: piece}})
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [*deltas, {"type": "content_block_stop", "index": index}]
    end = {"stop_reason": body["stop_reason"], "stop_sequence": None}
    return [*events, {"type": "message_delta", "delta": end, "usage": body["usage"]}, {"type": "message_stop"}]
