"""Model traffic in any of the three APIs, read into neutral messages and written back."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, Protocol
from uuid import uuid4

from workbench.models import anthropic_messages, openai_chat, openai_responses, wire
from workbench.models.failures import ReportedFailure
from workbench.models.messages import CallRequest, Conversation, Reply
from workbench.models.wire import Json

Api = Literal["openai", "responses", "anthropic"]

MOST_REPLY_BYTES = 64 * 2**20
_STREAM_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry)?:")


class _Dialect(Protocol):
    TITLE: str

    def read_request(self, body: Json) -> Conversation: ...
    def read_response(self, body: Json) -> Reply: ...
    def write_response(self, reply: Reply, stamp: str) -> Json: ...
    def join_events(self, events: Iterable[Json]) -> Json: ...
    def split_events(self, body: Json) -> list[Json]: ...


_DIALECTS: dict[Api, _Dialect] = {"openai": openai_chat, "responses": openai_responses, "anthropic": anthropic_messages}


def read_request(api: Api, body: Json | bytes) -> Conversation:
    """What a request puts before the model, with tool names and call ids as they were sent."""
    with wire.reading(f"a request in {_DIALECTS[api].TITLE}"):
        return _DIALECTS[api].read_request(json.loads(body) if isinstance(body, bytes) else body)


def read_response(api: Api, body: Json | bytes, sent: Json | None = None) -> Reply:
    """The reply in a response body, streamed or not. Its cost is left to `prices.cost_of`."""
    dialect = _DIALECTS[api]
    with wire.reading(f"a reply in {dialect.TITLE}"):
        if isinstance(body, bytes):
            streamed = _STREAM_START.match(body)
            body = dialect.join_events(_events(body)) if streamed else json.loads(body.decode("utf-8-sig", "replace"))
        assert not isinstance(body, bytes)
        wire.refuse_errors(body)
        reply = dialect.read_response(body)
        return replace(reply, sent=sent, model=reply.model or wire.text_of(sent.get("model"))) if sent else reply


def _events(stream: bytes) -> Iterator[Json]:
    data: list[bytes] = []
    for line in [*stream.removeprefix(b"\xef\xbb\xbf").splitlines(), b""]:
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif not line and data:
            text, data = b"\n".join(data).strip().decode(errors="replace"), []
            if text and text != "[DONE]":
                try:
                    event = json.loads(text)
                except ValueError:
                    raise ReportedFailure("the stream holds an event that is cut short, or is not JSON") from None
                wire.refuse_errors(event)
                yield event


class ResponseReader:
    """Gathers a response body, streamed or not, from chunks that are split anywhere."""

    def __init__(self, api: Api, sent: Json | None = None) -> None:
        self._api, self._sent = api, sent
        self.body = bytearray()

    def feed(self, chunk: bytes) -> None:
        if len(self.body) + len(chunk) > MOST_REPLY_BYTES:
            raise ReportedFailure(f"the reply is larger than {MOST_REPLY_BYTES // 2**20} MiB")
        self.body += chunk

    def reply(self) -> Reply:
        return read_response(self._api, bytes(self.body), self._sent)


def write_response(api: Api, reply: Reply, stream: bool = False) -> bytes:
    """A response body that gives this reply: JSON or, with `stream`, server-sent events."""
    message = replace(reply.message, calls=_with_ids(reply))
    body = _DIALECTS[api].write_response(replace(reply, message=message), uuid4().hex)
    if not stream:
        return wire.encode(body)
    events = [
        (f"event: {event['type']}\n".encode() if "type" in event else b"") + b"data: " + wire.encode(event) + b"\n\n"
        for event in _DIALECTS[api].split_events(body)
    ]
    return b"".join(events) + (b"data: [DONE]\n\n" if api == "openai" else b"")


def _with_ids(reply: Reply) -> tuple[CallRequest, ...]:
    return tuple(call if call.id else replace(call, id=f"call_{uuid4().hex[:24]}") for call in reply.message.calls)


def write_error(message: str, kind: str = "invalid_request_error") -> bytes:
    """An error body that the clients of all three APIs read."""
    return wire.encode({"type": "error", "error": {"type": kind, "message": message}})
