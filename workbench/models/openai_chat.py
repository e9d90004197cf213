"""OpenAI chat completions, read and written."""

from collections.abc import Iterable
from typing import Any

from workbench.models import wire
from workbench.models.failures import ReportedFailure
from workbench.models.messages import Assistant, Conversation, Message, Reply, ToolResult, ToolSchema, User
from workbench.models.wire import Json, ToolNames

NAME = "openai"
TITLE = "OpenAI chat completions"
# Reasoning that compatible servers attach to a turn, and expect to see again.
_NATIVE_KEYS = ("reasoning_content", "reasoning_details")
_FINISHES = {"content_filter": "refusal", "function_call": "tool_calls"}


def write_request(conversation: Conversation, names: ToolNames) -> Json:
    messages = [{"role": "system", "content": conversation.system}] if conversation.system else []
    messages += [_write_message(message, names) for message in wire.sendable(conversation.messages)]
    return {"messages": messages, **wire.given(tools=[_write_tool(tool, names) for tool in conversation.tools])}


def _write_tool(tool: ToolSchema, names: ToolNames) -> Json:
    function = {"name": names.wire(tool.name), "description": tool.description}
    return {"type": "function", "function": {**function, "parameters": wire.object_schema(tool.parameters)}}


def _write_message(message: Message, names: ToolNames) -> Json:
    if isinstance(message, User):
        return {"role": "user", "content": message.text}
    if isinstance(message, ToolResult):
        # This API has no flag for an error, so the text must say it.
        label = "Error: " if message.is_error and not message.text.lower().startswith("error") else ""
        return {"role": "tool", "tool_call_id": message.call_id, "content": label + message.text}
    functions = [(names.wire(call.tool), wire.encode(wire.arguments_object(call)).decode()) for call in message.calls]
    return _write_assistant(message, functions)


def _write_assistant(message: Assistant, functions: list[tuple[str, str]]) -> Json:
    native = dict(wire.native_of(message, NAME) or {})
    extras = native.pop("extra_content", [])
    calls = [
        {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for call, (name, arguments) in zip(message.calls, functions, strict=True)
    ]
    for call, extra in zip(calls, extras, strict=False):
        call.update(wire.given(extra_content=extra))
    content = message.text or (None if calls else "")
    return {"role": "assistant", "content": content, **native, **wire.given(tool_calls=calls)}


def read_request(body: Json) -> Conversation:
    system: list[str] = []
    messages: list[Message] = []
    for message in body["messages"]:
        role, text = message["role"], wire.text_of(message.get("content"))
        if role in ("system", "developer"):
            system.append(text)
        elif role == "assistant":
            messages.append(_read_assistant(message))
        elif role in ("tool", "function"):
            messages.append(ToolResult(str(message.get("tool_call_id") or ""), text))
        else:
            messages.append(User(text))
    functions = [tool.get("function") or tool.get("custom") for tool in body.get("tools") or []]
    tools = tuple(
        ToolSchema(each["name"], each.get("description") or "", each.get("parameters") or {})
        for each in [*functions, *(body.get("functions") or [])]
        if each
    )
    return Conversation("\n\n".join(system), tuple(messages), tools)


def _read_assistant(message: Json) -> Assistant:
    uses = message.get("tool_calls") or ([{"function": old}] if (old := message.get("function_call")) else [])
    calls = []
    for use in uses:
        if custom := use.get("custom"):
            calls.append(wire.read_call(use.get("id"), custom.get("name"), {"input": custom.get("input")}))
        else:
            function = use.get("function") or {}
            calls.append(wire.read_call(use.get("id"), function.get("name"), function.get("arguments")))
    native = {key: message[key] for key in _NATIVE_KEYS if message.get(key)}
    if any(extras := [use.get("extra_content") for use in uses]):
        native["extra_content"] = extras
    text = wire.text_of(message.get("content") or message.get("refusal") or "")
    return Assistant(text, tuple(calls), {NAME: native} if native else None)


def read_response(body: Json) -> Reply:
    if body["choices"] in (None, []):
        raise ReportedFailure("the reply has no choices")
    choice, usage = body["choices"][0], body.get("usage") or {}
    message = _read_assistant(choice["message"])
    finish = "refusal" if choice["message"].get("refusal") else str(choice.get("finish_reason") or "stop")
    details = usage.get("prompt_tokens_details") or {}
    return Reply(
        message,
        model=wire.text_of(body.get("model")),
        input_tokens=wire.count(usage.get("prompt_tokens")),
        output_tokens=wire.count(usage.get("completion_tokens")),
        cached_tokens=wire.count(details.get("cached_tokens")) or 0,
        cache_write_tokens=wire.count(details.get("cache_write_tokens")) or 0,
        finish=wire.finish_of(message, _FINISHES.get(finish, finish)),
    )


def join_events(events: Iterable[Json]) -> Json:
    """The response body that a stream spells out."""
    body: Json = {}
    texts: dict[str, list[str]] = {"content": [], "refusal": [], "reasoning_content": []}
    calls: list[Json] = []
    by_index: dict[Any, Json] = {}
    finish = None
    for event in events:
        body |= wire.given(model=event.get("model"), usage=event.get("usage"))
        for choice in event.get("choices") or []:
            if choice.get("index"):
                continue
            delta, finish = choice.get("delta") or {}, choice.get("finish_reason") or finish
            for key, pieces in texts.items():
                pieces.append(wire.text_of(delta.get(key)))
            for piece in delta.get("tool_calls") or []:
                call, function = by_index.get(piece.get("index")), piece.get("function") or {}
                # Some servers number every call 0, and tell them apart by id alone.
                if call is None or (function.get("name") and piece.get("id") not in (None, "", call.get("id"))):
                    call = by_index[piece.get("index")] = {"pieces": []}
                    calls.append(call)
                call |= wire.given(id=piece.get("id"), name=function.get("name"))
                call |= wire.given(extra_content=piece.get("extra_content"))
                call["pieces"].append(wire.text_of(function.get("arguments")))
    if finish is None and "usage" not in body:
        raise ReportedFailure("the stream ended before the reply did")
    uses = [{**call, "function": {"name": call.get("name"), "arguments": "".join(call["pieces"])}} for call in calls]
    message = {key: "".join(pieces) for key, pieces in texts.items()} | {"tool_calls": uses}
    return {**body, "choices": [{"message": message, "finish_reason": finish}]}


def write_response(reply: Reply, stamp: str) -> Json:
    message = _write_assistant(reply.message, [(call.tool, wire.arguments_text(call)) for call in reply.message.calls])
    finish = wire.finish_word(reply, stop="stop", tool_calls="tool_calls", length="length", refusal="content_filter")
    body = {"id": f"chatcmpl-{stamp}", "object": "chat.completion", "created": 0, "model": reply.model}
    body["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
    if reply.input_tokens is not None and reply.output_tokens is not None:
        body["usage"] = {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
            "prompt_tokens_details": {
                "cached_tokens": reply.cached_tokens,
                "cache_write_tokens": reply.cache_write_tokens,
            },
        }
    return body


def split_events(body: Json) -> list[Json]:
    """A stream that spells out the response body."""
    choice = body["choices"][0]
    calls = [{"index": index, **call} for index, call in enumerate(choice["message"].get("tool_calls", []))]
    delta = {**choice["message"], **wire.given(tool_calls=calls)}
    head = {"id": body["id"], "object": "chat.completion.chunk", "created": body["created"], "model": body["model"]}
    # Usage rides on the last choice: a chunk without choices breaks clients that did not ask for one.
    last = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    return [
        {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {**head, "choices": [last], **wire.given(usage=body.get("usage"))},
    ]
