"""Keys, and keeping them out of whatever is stored or shown."""

import json
import os
import re
from collections.abc import Iterable
from typing import AnyStr
from urllib.parse import quote

REDACTED = "[redacted]"
# A shorter value, or a plain word, is a placeholder such as "dummy": hiding it would mangle ordinary text.
SHORTEST_SECRET = 8
_KEY_LIKE = re.compile(r"(?:^|[_-])(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|AUTHORIZATION)S?(?:[_-]?\d+)?$", re.I)
_PLACEHOLDER = re.compile(r"[a-z]{1,12}(?:[_ -][a-z]{1,12}){0,3}|\d{1,12}|[/~]\S*/\S*\.\w{1,5}")


def names_a_key(name: str) -> bool:
    """Whether a variable or header of this name is likely to hold a key."""
    return _KEY_LIKE.search(name) is not None


def known_secrets(extra_names: Iterable[str | None] = ()) -> tuple[str, ...]:
    """The values worth hiding among key-like environment variables and those named, longest first."""
    named = {"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", *extra_names}
    return spellings(value for name, value in os.environ.items() if name in named or names_a_key(name))


def spellings(values: Iterable[str]) -> tuple[str, ...]:
    """The values that are not placeholders, each also as JSON and a URL would spell it, longest first."""
    found: set[str] = set()
    for value in map(str.strip, values):
        if len(value) >= SHORTEST_SECRET and (value.startswith("sk-") or not _PLACEHOLDER.fullmatch(value)):
            found |= {value, json.dumps(value)[1:-1], quote(os.fsencode(value), safe="")}
    return tuple(sorted(found, key=lambda secret: (-len(secret), secret)))


def redact(text: AnyStr, secrets: Iterable[str]) -> AnyStr:
    """The text or bytes with every secret replaced."""
    for secret in secrets:
        if isinstance(text, bytes):
            text = text.replace(os.fsencode(secret), REDACTED.encode())
        else:
            text = text.replace(secret, REDACTED)
    return text
