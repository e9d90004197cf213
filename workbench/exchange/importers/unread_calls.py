"""Finds tool calls that the readers of messages pass over, so that a trial never seems to have made none."""

import re
from collections.abc import Iterator
from typing import Any

_CALL = re.compile(r"tool.?(use|call|invocation)|function.?call|_call$", re.I)
_READ_KEYS = ("tool_calls", "tool_call_id", "tool_use_id", "function_call")


def unread_calls(items: Any) -> Iterator[str]:
    """The form of each: a provider's own tools, as `mcp_call`, or another library's spelling, as `toolUse`."""
    for item in _objects(items):
        kind = str(item.get("type"))
        if _CALL.search(kind) and not ("call_id" in item or kind == "function_call"):
            yield kind
        if item.get("role") == "assistant":
            yield from (key for key in item if _CALL.match(key) and item[key] and key not in _READ_KEYS)
        for block in _objects(item.get("content")):
            forms = [str(block["type"])] if "type" in block else block
            yield from (form for form in forms if _CALL.search(form) and form != "tool_use")


def _objects(values: Any) -> list[dict[str, Any]]:
    return [each for each in values if isinstance(each, dict)] if isinstance(values, list) else []
