"""What the three APIs have in common: JSON from a stranger, tool names, call ids and content parts."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from typing import Any

from workbench.models.failures import ReportedFailure, UnreadableTraffic
from workbench.models.messages import Assistant, CallRequest, Message, Reply, ToolResult
from workbench.text import as_text

Json = dict[str, Any]

MOST_ARGUMENT_DEPTH = 64
_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_VALID_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns whatever a wrong shape raises into one error, so that readers can be written for the right shape."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as fault:
        why = f"it lacks {fault}" if isinstance(fault, KeyError) else str(fault)
        raise UnreadableTraffic(f"This is not {what}: {why}") from None


def whole(text: str) -> str:
    """The text without lone surrogates, which servers refuse and UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def encode(value: Any) -> bytes:
    return whole(_ENCODER.encode(value)).encode()


def count(value: Any) -> int | None:
    """A reported number of tokens, if it is one."""
    return int(value) if type(value) in (int, float) and 0 <= value < 2**40 else None


def text_of(content: Any) -> str:
    """The text of content given as a string or as parts. A part that is not text leaves a mark, such as `[image]`."""
    if content is None or isinstance(content, str):
        return whole(content or "")
    if not isinstance(content, list):
        return whole(json.dumps(content, ensure_ascii=False))
    parts = (
        part for part in content if not isinstance(part, dict) or part.get("type") not in ("thinking", "reasoning")
    )
    return whole("\n".join(map(_part_text, parts)))


def _part_text(part: Any) -> str:
    if isinstance(part, dict) and isinstance(text := part.get("text", part.get("refusal")), str):
        return text
    return f"[{part['type']}]" if isinstance(part, dict) and "type" in part else text_of(part)


def read_call(call_id: Any, name: Any, arguments: Any) -> CallRequest:
    """A call whose arguments came as JSON text or as a value."""
    if arguments is None or (isinstance(arguments, str) and not arguments.strip()):
        arguments = "{}"
    raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call_id, name = whole(str(call_id or "")), whole(str(name or ""))
    try:
        args = json.loads(raw)
        problem = _unfit(args, MOST_ARGUMENT_DEPTH) if isinstance(args, dict) else "are not a JSON object"
    except ValueError as fault:
        problem = f"are not valid JSON: {fault}"
    except RecursionError:
        problem = _unfit({}, 0)
    if problem:
        return CallRequest(call_id, name, whole(raw), f"The arguments {problem}.")
    return CallRequest(call_id, name, args)


def _unfit(value: Any, depth: int) -> str | None:
    if isinstance(value, dict | list):
        if not depth:
            return f"are nested more than {MOST_ARGUMENT_DEPTH} deep"
        inner = [*value, *value.values()] if isinstance(value, dict) else value
        return next(filter(None, (_unfit(each, depth - 1) for each in inner)), None)
    if isinstance(value, float) and not math.isfinite(value):
        return "hold a number that is not finite"
    return "hold half of a surrogate pair" if isinstance(value, str) and whole(value) != value else None


def arguments_text(call: CallRequest) -> str:
    """The arguments as the model gave them, malformed or not."""
    return as_text(call.args)


def arguments_object(call: CallRequest) -> Json:
    """The arguments as an object. Servers refuse a history that holds anything else."""
    return call.args if isinstance(call.args, dict) else {"malformed_arguments": arguments_text(call)}


class ToolNames:
    """Reversible names for tools whose own names, such as `order.lookup`, the APIs refuse."""

    def __init__(self, names: Iterable[str]) -> None:
        offered = list(names)
        self._true = {name: name for name in offered if _VALID_NAME.fullmatch(name)}
        self._wire = dict(self._true)
        for name in sorted(set(offered) - set(self._true)):
            self._wire[name] = self.wire(name)
            self._true[self._wire[name]] = name

    def wire(self, name: str) -> str:
        if name in self._wire:
            return self._wire[name]
        if _VALID_NAME.fullmatch(name):
            return name
        stem = short = _NOT_IN_NAMES.sub("_", name)
        salt = name.encode(errors="replace")
        while short in self._true or not _VALID_NAME.fullmatch(short) or (short == stem and not name.isascii()):
            salt = sha256(salt).digest()
            short = f"{stem.strip('_')[:55] or 'tool'}_{salt.hex()[:8]}"
        return short

    def true(self, wire_name: str) -> str:
        return self._true.get(wire_name, wire_name)


@lru_cache(maxsize=256)
def tool_names(names: tuple[str, ...]) -> ToolNames:
    return ToolNames(names)


def with_own_ids(calls: Iterable[CallRequest], taken: set[str]) -> tuple[CallRequest, ...]:
    """The calls, each with an id that every API accepts and that is not in `taken`, which gains them."""
    unique = []
    for call in calls:
        call_id, number = call.id, len(taken)
        while call_id in taken or not _VALID_ID.fullmatch(call_id):
            number += 1
            call_id = f"call{number:05}"  # Nine letters and digits, as the strictest servers demand.
        taken.add(call_id)
        unique.append(call if call_id == call.id else replace(call, id=call_id))
    return tuple(unique)


def sendable(messages: Sequence[Message]) -> list[Message]:
    """A history from anywhere, made fit for any API: ids are unique, and each call has one result right after it."""
    fit: list[Message] = []
    taken: set[str] = set()
    waiting: list[tuple[str, str]] = []

    def close_calls() -> None:
        fit.extend(ToolResult(new, "This call was not run.", True) for _, new in waiting)
        waiting.clear()

    for message in messages:
        if isinstance(message, ToolResult):
            # Ids repeat in real logs, so a result belongs to the first open call that has its id.
            if pair := next((pair for pair in waiting if pair[0] == message.call_id), None):
                waiting.remove(pair)
                fit.append(message if pair[1] == message.call_id else replace(message, call_id=pair[1]))
            continue
        close_calls()
        if isinstance(message, Assistant) and message.calls:
            calls = with_own_ids(message.calls, taken)
            waiting += [(old.id, new.id) for old, new in zip(message.calls, calls, strict=True)]
            message = Assistant(message.text, calls, message.native)
        fit.append(message)
    close_calls()
    return fit


def native_of(message: Assistant, api: str) -> Any:
    """What this API wants back verbatim. Another API's is of no use to it."""
    return message.native.get(api) if isinstance(message.native, dict) else None


def object_schema(parameters: Json) -> Json:
    return parameters if "type" in parameters else {"type": "object", "properties": {}, **parameters}


def given(**values: Any) -> Json:
    """The values that are set."""
    return {name: value for name, value in values.items() if value not in (None, "", [], ())}


def refuse_errors(body: Json) -> None:
    """Some servers report a failure with status 200, or in the middle of a stream."""
    if body.get("error") or body.get("type") == "error":
        raise ReportedFailure(error_text(body))


def error_text(body: Any) -> str:
    """The message in an error body, wherever the server put it."""
    for key in ("error", "message", "detail"):
        if isinstance(body, dict) and body.get(key):
            return error_text(body[key])
    return as_text(body)


def finish_of(message: Assistant, finish: str) -> str:
    """Why a reply ended. Whether it calls tools is read from the message, since servers err and people edit."""
    if finish in ("stop", "tool_calls"):
        return "tool_calls" if message.calls else "stop"
    return finish


def finish_word(reply: Reply, **words: str) -> str:
    """An API's own word for why the reply ended."""
    return words[finish_of(reply.message, reply.finish if reply.finish in words else "stop")]
