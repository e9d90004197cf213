"""A conversation with a model, in words that belong to no one API."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class ToolSchema:
    """A tool as it is offered to a model, under its true name."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, slots=True)
class CallRequest:
    """A tool call that a model asks for.

    `args` is the parsed JSON object. Where the model sent anything else, it is the raw text and `malformed` says why.
    """

    id: str
    tool: str
    args: Any
    malformed: str | None = None


@dataclass(frozen=True, slots=True)
class User:
    text: str


@dataclass(frozen=True, slots=True)
class Assistant:
    """A model's turn. `native` is JSON that its own API wants back verbatim, such as thinking blocks."""

    text: str
    calls: tuple[CallRequest, ...] = ()
    native: Any = None


@dataclass(frozen=True, slots=True)
class ToolResult:
    call_id: str
    text: str
    is_error: bool = False


Message = User | Assistant | ToolResult


@dataclass(frozen=True, slots=True)
class Reply:
    """One answer from a model. Usage or a cost that is not known is None, never 0.

    `input_tokens` includes `cached_tokens`. `finish` is `stop`, `tool_calls`, `length` or `refusal`, or else the
    server's own word. `sent` is the JSON body of the request, without headers or key.
    """

    message: Assistant
    model: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cost: float | None = None
    finish: str = "stop"
    sent: dict[str, Any] = field(default_factory=dict)
    cache_write_tokens: int = 0  # also within input_tokens; priced higher


@dataclass(frozen=True, slots=True)
class Conversation:
    """What a request puts before a model."""

    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSchema, ...] = ()
