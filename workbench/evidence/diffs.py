"""What changed between two texts, as plain lines."""

from collections.abc import Sequence
from difflib import unified_diff


def changed_lines(old: Sequence[str], new: Sequence[str], context: int, gap: str | None) -> list[str]:
    """A unified diff with no headers. `gap` is the line between two of its parts."""
    lines = list(unified_diff(old, new, n=context, lineterm=""))[3:]
    return [shown for line in lines if (shown := gap if line.startswith("@@") else line)]


def decoded(body: bytes) -> str:
    """As text in which carriage returns, byte order marks and stray bytes can be seen."""
    return body.decode(errors="backslashreplace").replace("\r", "␍").replace("\ufeff", "\\ufeff")
