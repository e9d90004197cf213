"""Fills `{{ column }}` in the strings of a case or an oracle, once, from a dataset's row."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from workbench.spec.dataset import column_key
from workbench.spec.lines import KeyPath

# `{{ "text" }}` stands for the text itself, which is how to write the braces.
_SLOT = re.compile(r"""\{\{\s*(?:"(?P<literal>[^"]*)"|(?P<column>[^{}"\s][^{}"\n]*?))\s*\}\}""")
_QUOTED = re.compile(r"""\\.|["']""", re.DOTALL)
_key = lru_cache(maxsize=1024)(column_key)


class UnfitCell(ValueError):
    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


def columns_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from (slot["column"] for slot in _SLOT.finditer(value) if slot["column"])
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from columns_in(item)


def fill(value: Any, cells: Mapping[str, str], path: KeyPath = ()) -> Any:
    if isinstance(value, str):
        return _SLOT.sub(lambda slot: _filling(slot, cells, path), value) if "{{" in value else value
    if isinstance(value, dict):
        return {fill(key, cells): fill(item, cells, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, cells, (*path, index)) for index, item in enumerate(value)]
    return value


def escaped(value: Any) -> Any:
    """The value as a template that fills in to itself."""
    if isinstance(value, str):
        return re.sub(r"\{{2,}", lambda braces: f'{{{{ "{braces[0]}" }}}}', value)
    if isinstance(value, dict):
        return {escaped(key): escaped(item) for key, item in value.items()}
    return [escaped(item) for item in value] if isinstance(value, list) else value


def _filling(slot: re.Match[str], cells: Mapping[str, str], path: KeyPath) -> str:
    """The cell, escaped where the string is JSON, CEL or a regular expression, so that it cannot break out."""
    if slot["column"] is None:
        return slot["literal"]
    cell, key = cells[_key(slot["column"])], str(path[-1]) if path else ""
    of_check = len(path) == 3 and path[0] == "checks"
    if slot[0] == slot.string.strip():
        return cell
    if of_check and key in ("regex", "extract"):
        return re.escape(cell)
    if not (key.endswith("_json") or (of_check and key == "assert")):
        return cell
    if _inside_quotes(slot.string[: slot.start()]):
        return json.dumps(cell, ensure_ascii=False)[1:-1].replace("'", "\\u0027")
    try:
        return json.dumps(json.loads(cell), ensure_ascii=False)
    except (ValueError, RecursionError):
        fix = f"To use it as text, put quotes around {slot[0]}."
        raise UnfitCell(path, f'the cell "{cell[:60]}" is not one JSON value. {fix}') from None


def _inside_quotes(code: str) -> bool:
    opening = ""
    for mark in _QUOTED.findall(code):
        if mark == opening:
            opening = ""
        elif not opening and len(mark) == 1:
            opening = mark
    return bool(opening)
