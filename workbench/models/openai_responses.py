"""OpenAI responses, read and written."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from workbench.models import wire
from workbench.models.failures import ReportedFailure
from workbench.models.messages import Assistant, Conversation, Message, Reply, ToolResult, ToolSchema, User
from workbench.models.wire import Json

NAME = "responses"
TITLE = "OpenAI responses"
_REASONS = {"length": "max_output_tokens", "refusal": "content_filter"}
_FINISHES = {reason: finish for finish, reason in _REASONS.items()}


def _is_the_models(item: Json) -> bool:
    kind = item.get("type") or ""
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def read_request(body: Json) -> Conversation:
    """With `previous_response_id`, the server holds the earlier turns, and only the new ones are here."""
    given = body.get("input") or []
    system = [wire.text_of(body["instructions"])] if body.get("instructions") else []
    messages: list[Message] = []
    for own, items in groupby(
        [{"role": "user", "content": given}] if isinstance(given, str) else given, _is_the_models
    ):
        if own:
            messages.append(_read_assistant(list(items)))
            continue
        for item in items:
            if (item.get("type") or "").endswith("_call_output"):
                messages.append(ToolResult(str(item.get("call_id") or item["id"]), wire.text_of(item.get("output"))))
            elif item.get("role") in ("system", "developer"):
                system.append(wire.text_of(item["content"]))
            elif "role" in item:
                messages.append(User(wire.text_of(item["content"])))
    tools = tuple(
        ToolSchema(tool.get("name") or tool["type"], tool.get("description") or "", tool.get("parameters") or {})
        for tool in body.get("tools") or []
    )
    return Conversation("\n\n".join(system), tuple(messages), tools)


def _read_assistant(items: list[Json]) -> Assistant:
    texts, calls, native = [], [], []
    for item in items:
        kind = item.get("type") or "message"
        if kind == "message":
            texts.append(wire.text_of(item["content"]))
        elif kind == "reasoning":
            native.append(item)
        elif kind == "function_call":
            calls.append(wire.read_call(item.get("call_id"), item.get("name"), item.get("arguments")))
        elif kind == "custom_tool_call":
            calls.append(wire.read_call(item.get("call_id"), item.get("name"), {"input": item.get("input")}))
        elif kind.endswith("_call") and "call_id" in item:  # A built-in tool that the agent runs, such as its shell.
            args = item.get("action") or item.get("operation")
            calls.append(wire.read_call(item["call_id"], kind.removesuffix("_call"), args))
    return Assistant("\n".join(texts), tuple(calls), {NAME: native} if native else None)


def read_response(body: Json) -> Reply:
    message, usage = _read_assistant(body["output"]), body.get("usage") or {}
    reason = str((body.get("incomplete_details") or {}).get("reason") or "stop")
    parts = (part for item in body["output"] if item.get("type") == "message" for part in item["content"])
    refused = any(isinstance(part, dict) and part.get("type") == "refusal" for part in parts)
    details = usage.get("input_tokens_details") or {}
    return Reply(
        message,
        model=wire.text_of(body.get("model")),
        input_tokens=wire.count(usage.get("input_tokens")),
        output_tokens=wire.count(usage.get("output_tokens")),
        cached_tokens=wire.count(details.get("cached_tokens")) or 0,
        cache_write_tokens=wire.count(details.get("cache_write_tokens")) or 0,
        finish="refusal" if refused else wire.finish_of(message, _FINISHES.get(reason, reason)),
    )


def join_events(events: Iterable[Json]) -> Json:
    """The response body that a stream spells out."""
    items = []
    for event in events:
        if event.get("type") == "response.output_item.done":
            items.append(event["item"])
        elif event.get("type") in ("response.completed", "response.incomplete", "response.failed"):
            return {**event["response"], "output": event["response"].get("output") or items}
    raise ReportedFailure("the stream ended before the reply did")


def write_response(reply: Reply, stamp: str) -> Json:
    message = reply.message
    output = list(wire.native_of(message, NAME) or [])
    if message.text or not message.calls:
        content = [{"type": "output_text", "text": message.text, "annotations": []}]
        said = {"type": "message", "role": "assistant", "content": content}
        output.append({**said, "id": f"msg_{stamp}", "status": "completed"})
    tools = reply.sent.get("tools") or []
    custom = [tool.get("name") for tool in tools if tool.get("type") == "custom"]
    for index, call in enumerate(message.calls):
        if call.tool in custom:
            use = {"type": "custom_tool_call", "input": wire.text_of(wire.arguments_object(call).get("input"))}
        else:
            use = {"type": "function_call", "arguments": wire.arguments_text(call), "status": "completed"}
        prefix = "ctc" if call.tool in custom else "fc"
        output.append({**use, "id": f"{prefix}_{stamp}{index}", "call_id": call.id, "name": call.tool})
    body: Json = {"id": f"resp_{stamp}", "object": "response", "created_at": 0, "model": reply.model, "output": output}
    body |= {"status": "completed", "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if reply.finish in _REASONS:
        body |= {"status": "incomplete", "incomplete_details": {"reason": _REASONS[reply.finish]}}
    if reply.input_tokens is not None and reply.output_tokens is not None:
        cache = {"cached_tokens": reply.cached_tokens, "cache_write_tokens": reply.cache_write_tokens}
        body["usage"] = {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": cache,
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": reply.input_tokens + reply.output_tokens,
        }
    return body


def split_events(body: Json) -> list[Json]:
    """A stream that spells out the response body."""
    opening: Json = {"response": {**body, "status": "in_progress", "output": [], "usage": None}}
    events: list[tuple[str, Json]] = [("created", opening), ("in_progress", opening)]
    for index, item in enumerate(body["output"]):
        events += _item_events(index, item)
    events.append((body["status"], {"response": body}))
    return [{"type": f"response.{kind}", "sequence_number": n, **rest} for n, (kind, rest) in enumerate(events)]


def _item_events(index: int, item: Json) -> Iterator[tuple[str, Json]]:
    place = {"output_index": index, "item_id": item.get("id")}
    blanks: dict[str, Json] = {"message": {"content": []}, "function_call": {"arguments": ""}}
    yield "output_item.added", {"output_index": index, "item": {**item, **blanks.get(item["type"], {})}}
    if item["type"] == "message":
        part, place = item["content"][0], {**place, "content_index": 0}
        yield "content_part.added", {**place, "part": {**part, "text": ""}}
        yield "output_text.delta", {**place, "delta": part["text"], "logprobs": []}
        yield "output_text.done", {**place, "text": part["text"], "logprobs": []}
        yield "content_part.done", {**place, "part": part}
    elif item["type"] == "function_call":
        yield "function_call_arguments.delta", {**place, "delta": item["arguments"]}
        yield "function_call_arguments.done", {**place, "name": item["name"], "arguments": item["arguments"]}
    yield "output_item.done", {"output_index": index, "item": item}
