"""Takes keys out of a trial before anything stores or shows it."""

from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from workbench.evidence.events import Event
from workbench.models.secrets import redact

T = TypeVar("T")
EventT = TypeVar("EventT", bound=Event)


@cache
def _content_fields(kind: type[Event]) -> list[str]:
    plain = {field.name for field in fields(Event)}
    return [field.name for field in fields(kind) if field.name not in plain]


class Redactor:
    def __init__(self, secrets: tuple[str, ...]) -> None:
        self.secrets = secrets
        self._encoded = tuple(secret.encode(errors="replace") for secret in secrets)

    def value(self, value: T) -> T:
        """The very same object, unless it holds a key."""
        return self._cleaned(value) if self.secrets and self._holds_secret(value) else value

    def event(self, event: EventT) -> EventT:
        if self.secrets:
            kind: type = type(event)
            for name in _content_fields(kind):
                if (value := getattr(event, name)) and self._holds_secret(value):
                    setattr(event, name, self._cleaned(value))
        return event

    def _holds_secret(self, value: object) -> bool:
        if isinstance(value, str):
            return any(map(value.__contains__, self.secrets))
        if isinstance(value, dict):
            return any(map(self._holds_secret, value.values())) or any(map(self._holds_secret, value))
        if isinstance(value, list):
            return any(map(self._holds_secret, value))
        return isinstance(value, bytes) and any(map(value.__contains__, self._encoded))

    def _cleaned(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._cleaned(key): self._cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._cleaned(item) for item in value]
        if isinstance(value, bytes):
            return type(value)(redact(value, self.secrets))
        return redact(value, self.secrets) if isinstance(value, str) else value
